"""A program for other eyes: text, LaTeX, plain CVXPY, and LP and MPS files."""
