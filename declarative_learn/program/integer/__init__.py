"""Counts of errors and of features, and integer weights, as mixed-integer linear programs."""
