"""Tokens, sentences, quantities, entities and the small neural models."""
