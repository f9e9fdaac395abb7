"""One row's way through the tree."""
