"""From rules as people type them to the splits of a tree. Nothing is evaluated as Python."""
