"""The greedy search: the best split at each node, found exactly."""
