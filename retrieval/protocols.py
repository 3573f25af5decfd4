"""The interface through which the graph gets evidence, and that of a first-stage retriever."""

from typing import TYPE_CHECKING, NamedTuple, Protocol

from ..state.evidence import Passage

if TYPE_CHECKING:
    from .postings import Scores
    from .query import Query


class ContextQuery(NamedTuple):
    text: str
    max_chars: int
    topic: str | None = None
    """Set when `text` is a section's title: the subject of the whole brief, which may be empty."""
    include_outdated: bool = False
    is_focused: bool = False
    """Prefers the best two passages; see `ModelProfile.focuses_evidence`."""
    source: str | None = None
    """Confines the search to this file."""
    web_text: str = ""
    """What may be sent to a search engine: only the user's own words."""


class Retriever(Protocol):
    def retrieve_context(self, query: ContextQuery) -> list[Passage]:
        """The evidence for a writer, up to `query.max_chars` characters."""
        ...

    def lookup_passages(self, claim: str) -> list[Passage]:
        """Whole passages that may support or contradict `claim`."""
        ...


class PassageRetriever(Protocol):
    def score_passages(self, query: Query) -> Scores:
        """A score from 0 to 1 for each passage of the view that the retriever was created for."""
        ...
