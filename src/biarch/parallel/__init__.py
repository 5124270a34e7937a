"""Threads and row blocks, in memory or on Dask."""
