"""Indexes sources and finds the sentences that bear on a request."""
