"""Find the row terms of a program however they were written, and restate it with them."""
