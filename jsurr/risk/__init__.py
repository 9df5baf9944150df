"""Risk measures and dominance orders."""
