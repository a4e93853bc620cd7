"""Strict readers of LP and MPS files: each line is either understood or refused."""
