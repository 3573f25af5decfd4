"""A run with exactly one model call, for tests of the gateway."""

from folkmoot import api


def ask_for_prose(sources, **options):
    """Naming a language skips the typed answer, so only the writer is called."""
    return api.run("What is the rent?", sources, language="English", **options)
