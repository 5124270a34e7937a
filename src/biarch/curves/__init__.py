"""Grids, quadrature, completion and smoothing."""
