"""A fit with its labels: making it, tabulating it, applying it and storing it."""
