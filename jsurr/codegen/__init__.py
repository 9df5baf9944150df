"""Surrogates as source code. They are traced, so no formula is written a second time."""
