"""The steps between a panel and the solver. Each is fitted once, kept with the model, and replayed on new data."""
