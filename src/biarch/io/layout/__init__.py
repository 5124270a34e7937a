"""A grid of cells to curves."""
