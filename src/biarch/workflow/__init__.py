"""The one course of an analysis, and its files."""
