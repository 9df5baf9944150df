"""Gaussian processes: kernels, the likelihood and its search, and the forms of Kriging."""
