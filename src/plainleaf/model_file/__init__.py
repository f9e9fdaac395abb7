"""The model file: its schema, its validation, and the migrations from older formats."""
