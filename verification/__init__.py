"""Claim verification and answer validation."""
