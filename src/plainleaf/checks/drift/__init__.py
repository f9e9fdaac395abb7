"""Actual against expected, by leaf, on new rows."""
