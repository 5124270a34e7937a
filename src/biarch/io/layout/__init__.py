"""A grid to records: where the header, the times and the values are."""
