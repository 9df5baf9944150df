"""Weighted blends of models."""
