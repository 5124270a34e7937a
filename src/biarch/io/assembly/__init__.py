"""Records to the panel: which are kept, what their curves are called, and their times."""
