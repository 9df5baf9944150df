"""Input distributions and designs of experiments."""
