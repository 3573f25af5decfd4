"""Clause numbers: where a text defines one, and where a query refers to one."""

import re

_NUMBER = r"[0-9]{1,3}[A-Za-z]?(?:\.[0-9]{1,3}){0,4}"
_LABEL = r"§+|(?i:clauses?|sections?|articles?|paragraphs?|items?|rules?|art\.|artikel|art[ií]culo|cl[aá]usula|ziffer)"
_DEFINITION = re.compile(
    rf"^[ \t#*]*(?:(?:{_LABEL})[ \t]*({_NUMBER})\b|((?=[0-9]+\.[0-9]){_NUMBER}(?=\.?\s+[^\sa-z0-9%])|{_NUMBER}(?=[.)]\s)))",
    re.MULTILINE,
)
_REFERENCE = re.compile(rf"(?<!\w)(?:{_LABEL})\s*({_NUMBER})\b|(?<![\w.$€£])([0-9]{{1,2}}(?:\.[0-9]{{1,2}}){{2,4}})\b")


def normalize_clause_number(number: str) -> str:
    return number.strip(" .()").lower()


def find_clause_starts(text: str) -> list[tuple[int, str]]:
    """The offset and number of each line of `text` that opens with a clause number."""
    return [(match.start(), normalize_clause_number(match[1] or match[2])) for match in _DEFINITION.finditer(text)]


def find_clause_references(query: str) -> list[str]:
    """The numbers in "clause 2.2", "§ 3" and "4.1.2". A bare "2.2" is more often a quantity."""
    return [normalize_clause_number(match[1] or match[2]) for match in _REFERENCE.finditer(query)]
