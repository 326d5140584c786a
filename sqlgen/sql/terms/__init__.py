"""A model's terms as trees, from the reading of a column to their sum."""
