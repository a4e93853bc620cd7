"""A program as the user stated it, and the solution that answers it."""
