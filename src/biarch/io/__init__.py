"""Panel files, the Eurostat client and the model file."""
