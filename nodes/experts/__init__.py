"""The nodes of a consultation."""
