"""Checks of what users pass in, with errors that give the remedy."""
