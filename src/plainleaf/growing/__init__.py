"""The searches that make a tree from data, with one pruning and one cross-validation."""
