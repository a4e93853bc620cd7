"""The user's tables: checked, standardised, and reached through passes over their rows, in memory or on Dask."""
