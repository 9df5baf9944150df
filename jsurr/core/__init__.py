"""Models, surrogates, fitting and cross-validation."""
