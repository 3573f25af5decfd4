"""One node function per module."""
