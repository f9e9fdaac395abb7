"""A tariff: a frequency tree times a severity tree, as one tree."""
