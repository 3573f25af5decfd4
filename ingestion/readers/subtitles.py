"""WebVTT and SubRip transcripts. Cues are joined into whole sentences, under the time at which they start."""

import html
import re
from collections.abc import Iterator

from ...state.documents import DocumentParseError
from .builder import DocumentBuilder, clean_text
from .text import decode_text, split_paragraphs

_TIMING = re.compile(r"^[ \t]*((?:[0-9]{1,3}:)?[0-9]{1,2}:[0-9]{2})[.,][0-9]+[ \t]*-->.*$", re.MULTILINE)
_VOICE = re.compile(r"<v(?:\.[\w.]+)? ([^<>]*)>")
_TAG = re.compile(r"</?[a-zA-Z0-9][^<>]*>|\{\\[^{}]*\}")
_SECTION_CHARS = 700


def read_subtitles(data: bytes, builder: DocumentBuilder) -> None:
    text = decode_text(data)
    if text.strip() and not text.startswith("WEBVTT") and not _TIMING.search(text):
        raise DocumentParseError("corrupt", "it has no cue timing such as 00:00:01,000 --> 00:00:04,000")
    parts: list[str] = []
    speaker, turn_chars, section_start = "", 0, -_SECTION_CHARS
    for start_time, voice, line in _iter_lines(text):
        is_full = turn_chars > (_SECTION_CHARS if parts and parts[-1].endswith((".", "?", "!", "。")) else 2000)
        if not parts or is_full or voice not in ("", speaker):
            builder.add_text(" ".join(parts))
            if builder.char_count - section_start >= _SECTION_CHARS:
                builder.add_heading(1, start_time)
                section_start = builder.char_count
            speaker = voice or speaker
            parts, turn_chars = [f"{speaker}:"] if speaker else [], 0
        parts.append(line)
        turn_chars += len(line)
    builder.add_text(" ".join(parts))
    builder.document.title = ""


def _iter_lines(text: str) -> Iterator[tuple[str, str, str]]:
    """Yields the start time, the speaker and the text of each line."""
    previous_line = ""
    for cue in split_paragraphs(text):
        if not (timing := _TIMING.search(cue)):
            continue
        for index, source in enumerate(cue[timing.end() :].strip().split("\n")):
            line = clean_text(html.unescape(_TAG.sub("", source)))
            voice = _VOICE.search(source)
            # Rolling captions repeat the last line of the cue before.
            if line and (index or voice or line != previous_line):
                yield timing[1], voice[1] if voice else "", line
            previous_line = line or previous_line
