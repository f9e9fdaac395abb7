"""Trees as text that people type, and the reverse. Nothing is evaluated as Python."""
