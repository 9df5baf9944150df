"""Fits that do not under-estimate their runs, and their certificates."""
