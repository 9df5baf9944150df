"""Models that transform the inputs or the output of another."""
