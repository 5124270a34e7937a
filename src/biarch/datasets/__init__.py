"""The demo panel, the paper's case and planted problems."""
