"""Finds or starts an Ollama, and gets it a model."""
