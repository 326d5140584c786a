"""Each column that a query adds, as a tree over the terms."""
