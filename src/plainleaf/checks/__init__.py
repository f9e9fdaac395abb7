"""The questions that can be put to a model. Each has a folder, which computes and words it."""
