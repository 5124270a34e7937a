"""Biarchetype analysis of functional data."""
