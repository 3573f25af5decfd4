"""A finished thread as a document."""
