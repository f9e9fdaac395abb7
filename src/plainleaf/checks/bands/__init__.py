"""One predictor as a few bands, for use as a factor in a GLM."""
