"""Exact regression trees that people can check."""
