"""The surrogate families."""
