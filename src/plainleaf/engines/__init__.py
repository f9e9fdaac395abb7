"""Data that stays where it is: DuckDB, Spark, and files or lazy frames too large for memory."""
