"""A tree against a line, inside the data and at its edges."""
