"""Whether the training data supports each prediction."""
