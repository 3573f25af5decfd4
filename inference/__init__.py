"""The one gateway to Ollama, and its set-up."""
