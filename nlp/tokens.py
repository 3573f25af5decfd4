"""The stemmed content words by which text is indexed and compared."""

import re
import threading
import unicodedata

import Stemmer

UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
"""Scripts that put no space between words, or none before particles."""

STOP_WORDS = frozenset(
    """a about after all also am an and any are as at be because been before being between both but by can could
    did do does doing during each for from had has have having he her here hers him his how i if in into is it
    its just many me more most much my of on or other our ours out over s she should so some such t than that the
    their them then there these they this those through to too under up us very was we were what when where
    which while who whom whose why will with would you your""".split()
)
_WORD = re.compile(rf"[{UNSPACED}]+|(?:(?![{UNSPACED}])[^\W_]|[\u0900-\u0dff](?<![।॥]))+")
_ASCII_WORD = re.compile(r"[a-z0-9]+")
_ACCENT = re.compile("[\u0300-\u036f\u00ad\u200b]")
_THOUSANDS = re.compile(r",(?<=[0-9],)(?=[0-9]{3})")
_FISCAL_YEAR = re.compile(r"\bFY ?(?=[0-9]{4}\b)")
_IS_UNSPACED = re.compile(f"[{UNSPACED}]").match
_local = threading.local()


def tokenize_text(text: str) -> list[str]:
    """Lower case and without accents. Unspaced scripts give overlapping pairs of characters."""
    text = _THOUSANDS.sub("", _FISCAL_YEAR.sub("", text) if "FY" in text else text)
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    folded = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text.casefold())))
    tokens: list[str] = []
    for word in _WORD.findall(folded):
        pairs = _IS_UNSPACED(word) and [word[i : i + 2] for i in range(len(word) - 1)]
        tokens += pairs or [word]
    return tokens


def extract_terms(text: str) -> list[str]:
    if not hasattr(_local, "stemmer"):
        _local.stemmer = Stemmer.Stemmer("english")
    return _local.stemmer.stemWords([word for word in tokenize_text(text) if word not in STOP_WORDS])


def collapse_whitespace(text: str) -> str:
    return " ".join(text.split())


def compute_jaccard_similarity(a: str, b: str) -> float:
    """The share of their terms that two texts have in common."""
    first, second = set(extract_terms(a)), set(extract_terms(b))
    return len(first & second) / (len(first | second) or 1)


def mentions_any_topic(text: str, topics: list[str]) -> bool:
    """Whether `text` has every term of one of `topics`."""
    topic_terms = [terms for topic in topics if (terms := set(extract_terms(topic)))]
    return bool(topic_terms) and any(map(set(extract_terms(text)).issuperset, topic_terms))
