"""Restores the reading order of right-to-left text, which a PDF stores as it is displayed."""

import re
import unicodedata

RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_LEFT_TO_RIGHT_RUN = re.compile(r"L(?:[^R]*[LN])?|[%]?N(?:N|[.]N)*[%]?")
_CLASSES = {"L": "L", "R": "R", "AL": "R", "NSM": "R", "EN": "N", "AN": "N", "CS": ".", "ES": ".", "ET": "%"}


def order_logically(glyphs: list[str]) -> str:
    """`glyphs` are in visual order, from left to right. A ligature is one item, with its letters in reading order."""
    classes = "".join(_CLASSES.get(unicodedata.bidirectional(glyph[0]), " ") for glyph in glyphs)
    ordered = list(glyphs)
    if classes.count("R") < classes.count("L") and classes.lstrip(" .%N")[:1] == "L":
        for run in re.finditer(r"R(?:[^L]*R)?", classes):
            ordered[run.start() : run.end()] = [
                order_logically(glyphs[run.start() : run.end()]),
                *[""] * (len(run[0]) - 1),
            ]
        return "".join(ordered)
    for run in _LEFT_TO_RIGHT_RUN.finditer(classes):
        ordered[run.start() : run.end()] = reversed(glyphs[run.start() : run.end()])
    text = "".join(reversed(ordered))
    # Producers differ in whether a mirrored bracket maps to its shape or to its meaning.
    return text.translate(str.maketrans("()", ")(")) if 0 <= text.find(")") < text.find("(") else text
