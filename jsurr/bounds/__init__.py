"""Bounds on the real system's risk, prediction intervals, and the reasons to refuse either."""
