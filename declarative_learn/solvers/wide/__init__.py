"""Wide data: methods that need only products with X, for programs that are separable but for a few rows."""
