"""Named runs and their models, from a table to a saved file: what the command line calls."""
