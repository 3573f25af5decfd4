"""Chat servers, behind `ChatBackend`."""
