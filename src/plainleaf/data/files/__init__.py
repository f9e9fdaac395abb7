"""Files in and out: delimited text, workbooks and Parquet."""

from plainleaf.data.files.reader import read, read_batches

__all__ = ["read", "read_batches"]
