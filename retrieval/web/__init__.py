"""The web: used only for URLs that the user names, and with --web."""
