"""Solvers and array helpers that know nothing of surrogates."""
