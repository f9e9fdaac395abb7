"""What a tree is, and how a row finds its leaf."""
