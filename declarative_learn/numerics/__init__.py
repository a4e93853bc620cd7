"""Conic programs as matrices, and linear algebra with bounds on its rounding."""
