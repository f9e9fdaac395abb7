"""Every way to make a tree: greedy or optimal search, typed rules, import."""
