"""Thin renderers of the findings: the page, the CSV files and the JSON."""
