"""How conditions, equations and documents are written."""
