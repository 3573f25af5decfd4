"""Whether text is English, the one language that the checking and ranking models know.

Language identifiers cost more to load than a whole check, and guess on one short sentence. Function words do not.
"""

import re

from .tokens import STOP_WORDS, tokenize_text

NEGATION = re.compile(r"\b(?:not|no|never|none|without|cannot)\b|n't", re.I)
FOREIGN = frozenset(
    """der die das und ist sind ein eine im mit von für nicht auf zu den dem bei wird wie beträgt le la les des du un
    une est sont et dans pour avec sur au de el los las es del una por con para que y en al il di che è della
    sono um uma os não são da em het een van zijn voor och är att på för og er til jest się w z na je ve bir için
    ja yang dan adalah este și""".split()
)
_ENGLISH = STOP_WORDS - FOREIGN - {"a", "i", "in", "an", "as", "so", "s", "t", "am", "do", "me"}
_find_non_ascii_letter = re.compile(r"[^\W\x00-\x7f]").search


def is_english(text: str) -> bool:
    tokens = tokenize_text(text[:2000])
    if sum(not word.isascii() for word in tokens) > 0.4 * len(tokens):
        return False
    # Names say nothing of the language around them.
    spelled = (word.strip(".,;:!?¿¡\"'«»„“”()") for word in text[:2000].split())
    common = [word.lower() for i, word in enumerate(spelled) if word.isalpha() and (not i or word.islower())]
    english = sum(word in _ENGLISH for word in common)
    foreign = sum(word in FOREIGN or not word.isascii() for word in common)
    # Tables and terse notes have no function words of any language, so only a long run without them tells.
    unknown = not english and len(set(common)) >= 12 and not any(word.endswith(("ed", "ing")) for word in common)
    return foreign <= english and not unknown


def is_foreign(text: str) -> bool:
    """Whether `text` shows another language. Unlike `not is_english`, it is False for tables, code and terse notes."""
    words = [word for word in text[:2000].lower().split() if not word.isascii() or word.isalpha()]
    foreign_count = sum(word in FOREIGN or bool(_find_non_ascii_letter(word)) for word in words)
    return foreign_count > 0.1 * len(words) and not is_english(text)
