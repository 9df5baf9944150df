"""The runs, and what they show before any model is fitted: repeats, families, folds, odd values."""
