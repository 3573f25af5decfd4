"""ZIP packages of XML parts. Elements are matched by local name, so Strict and Transitional OOXML read alike."""

import io
import posixpath
import zipfile
from typing import IO, Any, NamedTuple
from urllib.parse import unquote

from lxml import etree  # pyright: ignore[reportAttributeAccessIssue]

Element = Any
"""An lxml element. lxml ships no type information."""


class Relationship(NamedTuple):
    type: str
    """The last segment of the type's URI, such as "slide"."""
    path: str


class Package:
    def __init__(self, data: bytes) -> None:
        self._archive = zipfile.ZipFile(io.BytesIO(data))
        self._names = {name.lower().replace("\\", "/"): name for name in self._archive.namelist()}
        self._relationships: dict[str, dict[str, Relationship]] = {}

    def has_part(self, path: str) -> bool:
        return path.lower() in self._names

    def open_part(self, path: str) -> IO[bytes]:
        return self._archive.open(self._names[path.lower()])

    def read_part(self, path: str) -> bytes:
        return self._archive.read(self._names[path.lower()])

    def parse_part(self, path: str) -> Element:
        parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
        root = etree.fromstring(self.read_part(path), parser)
        # A fallback repeats the content of its AlternateContent for older programs.
        etree.strip_elements(root, "{*}Fallback", etree.Entity, with_tail=False)
        return root

    def get_relationships(self, path: str) -> dict[str, Relationship]:
        """The parts in this package that the part at `path` refers to, by relationship id."""
        if path not in self._relationships:
            directory, name = posixpath.split(path)
            links_path = posixpath.join(directory, "_rels", f"{name}.rels")
            self._relationships[path] = {}
            for link in self.parse_part(links_path) if self.has_part(links_path) else ():
                target = posixpath.normpath(posixpath.join("/", directory, unquote(link.get("Target", "")))).lstrip("/")
                if self.has_part(target):
                    self._relationships[path][link.get("Id")] = Relationship(
                        posixpath.basename(link.get("Type")), target
                    )
        return self._relationships[path]

    def list_related(self, path: str, *types: str) -> list[str]:
        return [link.path for link in self.get_relationships(path).values() if link.type in types]

    def parse_related(self, path: str, *types: str) -> list[Element]:
        return [self.parse_part(target) for target in self.list_related(path, *types)]

    def find_target(self, path: str, element: Element, attribute: str = "id") -> str | None:
        """The part that the relationship `attribute` of `element`, in the part at `path`, names."""
        ids = (value for name, value in element.items() if name.endswith(f"relationships}}{attribute}"))
        link = self.get_relationships(path).get(next(ids, ""))
        return link.path if link else None

    def get_main_path(self) -> str:
        return self.list_related("", "officeDocument")[0]


def get_local_name(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def get_attribute(element: Element | None, name: str, default: str = "") -> str:
    """The attribute with the local `name`, in any namespace."""
    for key, value in element.items() if element is not None else ():
        if key.rpartition("}")[2] == name:
            return value
    return default


def get_child_value(element: Element | None, *path: str) -> str:
    """The `val` attribute of the descendant that the local names in `path` lead to, or ""."""
    return "" if element is None else get_attribute(element.find("/".join(f"{{*}}{name}" for name in path)), "val")


def is_enabled(element: Element | None) -> bool:
    """The value of an on/off property element, which is on unless its `val` says otherwise."""
    return element is not None and get_attribute(element, "val") not in ("0", "false", "off")


def parse_integer(text: str | None, default: int = 0) -> int:
    return int(text) if text and len(text) < 12 and text.strip().removeprefix("-").isdecimal() else default
