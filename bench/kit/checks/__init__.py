"""The kinds of row."""
