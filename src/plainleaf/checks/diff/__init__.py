"""What changed from one model to another: in their splits, and in their predictions."""
