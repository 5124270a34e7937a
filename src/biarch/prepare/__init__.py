"""The steps between a panel and the solver. Each is fitted once, kept, and replayed."""
