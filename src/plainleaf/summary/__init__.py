"""A model described: its printout, its tables and its line."""
