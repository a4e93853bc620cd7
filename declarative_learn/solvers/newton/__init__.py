"""The fast path: replace the rows by something small, and keep everything else that the user wrote."""
