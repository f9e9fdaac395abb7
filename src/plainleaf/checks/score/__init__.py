"""The scorecard: how well a tree and its rivals predict rows that they have not seen."""
