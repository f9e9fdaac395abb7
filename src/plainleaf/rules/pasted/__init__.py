"""Trees as other programs print them. Each form has a `recognises` and a `read`."""
