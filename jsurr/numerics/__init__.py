"""Solvers that know nothing of surrogates."""
