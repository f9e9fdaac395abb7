"""The arithmetic behind a tree, step by step."""
