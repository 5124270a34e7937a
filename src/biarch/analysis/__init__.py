"""What is worked out from a fit: its size, evidence, dates and stability, and new data."""
