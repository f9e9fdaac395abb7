"""A tariff from a frequency and a severity, and what exports need in order to price."""
