"""Saved models: versioned JSON that runs no code on loading."""
