"""Where bytes come from: files, archives, arrays and Eurostat."""
