"""Cells of text as numbers, booleans or dates. Nothing here knows about files."""
