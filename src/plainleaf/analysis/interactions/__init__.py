"""Interactions: what a tree says (`reading`), and what the data says (`findings`)."""
