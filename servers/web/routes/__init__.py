"""Request handlers, one module for each part of the app."""
