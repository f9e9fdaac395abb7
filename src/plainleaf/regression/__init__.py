"""Least squares and GLMs: the solver behind the comparison line."""
