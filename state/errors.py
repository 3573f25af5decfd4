"""The two ways a command ends early. Each message names the cause and, where there is one, the remedy."""


class FolkmootError(RuntimeError):
    """An expected failure, worded for the user. LangGraph's server passes on a RuntimeError's message."""


class Refused(FolkmootError):
    """Turned down before any work: bad arguments, settings or consent, or input past a limit."""


class OutsideFault(FolkmootError):
    """Something outside Folkmoot failed. The thread, if there is one, can be resumed."""
