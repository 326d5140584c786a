"""The expression tree, and its way to text: what is named, in which stage, and how it is printed."""
