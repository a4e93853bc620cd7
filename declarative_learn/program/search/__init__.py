"""Branch and bound over columns and whole-number weights."""
