"""What a fit measures and keeps beside the tree, so that checks need only the saved file."""
