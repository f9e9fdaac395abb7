"""What can be learned from a tree. These modules return records and do no layout."""
