"""Tells archived and superseded documents from current ones."""

import math
import os
import re
from collections import defaultdict
from pathlib import PurePath

from ..state.documents import Document

_OLD = r"archived?|archives|old|outdated|obsolete|superseded|deprecated|previous|retired"
_COPY = r"backups?|bak"
_DIRECTORY = r"[\W_0-9z]*(?:{})(?:[\W_]*(?:versions?|files|docs|drafts))?[\W_0-9]*"
_ARCHIVE_DIRECTORY = re.compile(_DIRECTORY.format(_OLD), re.I)
_COPY_DIRECTORY = re.compile(_DIRECTORY.format(_COPY), re.I)
_BRACKETED_LABEL = re.compile(rf"[(\[](?:{_OLD}|{_COPY})(?: versions?| copy)?[\W_0-9]*[)\]]", re.I)
_AFFIXED_LABEL = re.compile(rf"[\W_]+(?:{_OLD})[\W_0-9]*$|^[\W_]*(?:{_OLD})[\W_]+", re.I)
_CURRENT_LABEL = re.compile(r"[\W_]+(?:new|current|latest|[12][0-9]{3})$", re.I)
_NOTICE = re.compile(
    r"(?:^|status:|[(\[])[\W_]*(?:superseded|obsolete|outdated|archived|deprecated|withdrawn)(?: by\b| on\b|\s*[^\w\s]|$)"
    r"|\bthis (?:\w+ ){1,2}(?:is|was|has been) (?:now )?"
    r"(?:superseded|obsolete|outdated|out of date|archived|withdrawn|replaced by|no longer (?:valid|current|in force))",
    re.I | re.M,
)
_VERSION = re.compile(r"[\W_]+(?:(?:v|version|rev)[ _-]?([0-9]+(?:\.[0-9]+)*)|(draft|final))(?![a-z0-9])\)?", re.I)
_ANY_LABEL = re.compile(rf"[\W_0-9z](?:{_OLD}|{_COPY}|draft|final|(?:v|version|rev)[ _-]?[0-9])")
_STAGES = {"draft": -1, "final": 1}


def has_outdated_notice(document: Document) -> bool:
    opening = "\n".join([document.title, *(block.text for block in document.blocks[:3])])
    return bool(_NOTICE.search(opening[:500]))


def find_outdated_paths(paths: list[str], roots: list[str]) -> set[str]:
    """The `paths` whose names mark them as outdated. Directories above `roots` do not count.

    A word such as "old" or "backup" may be a document's subject. Outside brackets and archive directories it
    therefore counts only when the file that it would be an old copy of exists."""
    # This runs at every search, and most paths have no label at all.
    files = {path: PurePath(path) for path in paths if _ANY_LABEL.search(path.lower())}
    if not files:
        return set()
    all_paths, root_paths = set(paths), set(map(PurePath, roots))
    directories = {str(file.parent) for file in files.values() if _AFFIXED_LABEL.search(file.stem)}
    siblings = (PurePath(path) for path in paths if os.path.split(path)[0] in directories)
    base_names = {(file.parent, _strip_version(file.stem)) for file in siblings}
    outdated: set[str] = set()
    families: dict[tuple[PurePath, str], dict[str, tuple[tuple[float, ...], int]]] = defaultdict(dict)
    for path, file in files.items():
        unlabelled = _AFFIXED_LABEL.sub("", file.stem)
        if (
            _is_in_archive(file, root_paths, all_paths)
            or _BRACKETED_LABEL.search(file.stem)
            or (unlabelled != file.stem and (file.parent, _strip_version(unlabelled)) in base_names)
        ):
            outdated.add(path)
        elif labels := _VERSION.findall(file.stem):
            families[file.parent, _VERSION.sub("", file.stem).lower()][path] = _parse_version(labels)
    for versions in families.values():
        # A version 2 draft does not supersede a final version 1, nor the reverse.
        newest_by_stage = {stage: number for number, stage in sorted(versions.values())}
        for path, (number, stage) in versions.items():
            if any(s >= stage and n >= number and (n, s) != (number, stage) for s, n in newest_by_stage.items()):
                outdated.add(path)
    return outdated


def _is_in_archive(file: PurePath, roots: set[PurePath], all_paths: set[str]) -> bool:
    for directory in [] if file in roots else file.parents:
        if directory in roots:
            break
        if _ARCHIVE_DIRECTORY.fullmatch(directory.name):
            return True
        if (
            _COPY_DIRECTORY.fullmatch(directory.name)
            and str(directory.parent / file.relative_to(directory)) in all_paths
        ):
            return True
    return False


def _strip_version(stem: str) -> str:
    return _CURRENT_LABEL.sub("", _VERSION.sub("", stem)).lower()


def _parse_version(labels: list[tuple[str, str]]) -> tuple[tuple[float, ...], int]:
    """The version number and the stage. Without a number, a draft is before every version, and a final after."""
    stage = next((_STAGES[word.lower()] for _, word in labels if word), 0)
    number = next((tuple(map(int, digits.split("."))) for digits, _ in labels if digits), None)
    return number or (stage * math.inf,), stage
