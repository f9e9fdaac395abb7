"""Wording, files, SQL, plots and the report. These modules format; they do no statistics."""
