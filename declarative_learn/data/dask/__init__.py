"""Data in Dask collections. Importing a module here imports Dask, so do it on first use."""
