"""Choosing (k, c), regimes and stability."""
