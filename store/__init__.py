"""Checkpoints, the ledger, thread names and locks."""
