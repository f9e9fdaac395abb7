"""Anything a user brings, turned into one encoded Dataset."""
