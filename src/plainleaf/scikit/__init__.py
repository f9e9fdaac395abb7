"""Fitted scikit-learn trees as plainleaf trees."""
