"""Interactions: what a tree says (`tree_pairs`), and what the data says (`findings`)."""
