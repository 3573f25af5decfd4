"""Removes from an HTML tree what a reader of the page does not take for its content."""

import re
from collections import Counter

from lxml import etree  # pyright: ignore[reportAttributeAccessIssue]

from .package import Element

_BOILERPLATE_TAGS = frozenset("script style nav noscript template svg head datalist rt rp annotation".split())
_STRUCK_TAGS = frozenset(["del", "s", "strike"])
_INSPECTED_TAGS = _BOILERPLATE_TAGS | _STRUCK_TAGS | {"sup", "button", "figcaption"}
_HIDDEN_STYLE = re.compile(
    r"display\s*:\s*none|visibility\s*:\s*hidden|(?:font-size|opacity)\s*:\s*0(?:px|pt|em)?\s*(?:;|!|$)"
)
_SELECTOR = re.compile(r"[a-z0-9]*[.#][\w-]+")


class StyleSheet:
    """The declarations of embedded rules whose selector is one class or id. Conditional rules are ignored."""

    def __init__(self, root: Element) -> None:
        self._rules: dict[str, str] = {}
        for element in root.iter("style"):
            source = re.sub(r"/\*.*?(?:\*/|\Z)", "", element.text or "", flags=re.DOTALL)
            depth, selectors = 0, ""
            for text, brace in re.findall(
                r"([^{}]*+)([{}]|\Z)", source if "print" not in element.get("media", "") else ""
            ):
                if (depth, brace) == (0, "{"):
                    selectors = text.rpartition(";")[2]
                elif (depth, brace) == (1, "}"):
                    for selector in filter(_SELECTOR.fullmatch, map(str.strip, selectors.split(","))):
                        self._rules[selector] = f"{self._rules.get(selector, '')};{text}"[-2000:]
                depth = max(0, depth + (1 if brace == "{" else -1))

    def get_style(self, element: Element) -> str:
        style = element.get("style", "")
        if self._rules:
            names = [f".{name}" for name in element.get("class", "").split()] + [f"#{element.get('id')}"]
            rules = (self._rules.get(prefix + name) for name in names for prefix in ("", element.tag))
            style = ";".join([*filter(None, rules), style])
        return style.lower()


def remove_invisible(root: Element, hidden_counts: Counter[str]) -> None:
    """Also renames the elements that CSS raises or lowers to `sup` and `sub`."""
    styles = StyleSheet(root)
    # A collapsed answer is one click away, so it is content.
    panel_ids = {name for value in root.xpath("//@aria-controls") for name in value.split()}
    stack = list(root)
    while stack:
        element = stack.pop()
        if element.tag not in _INSPECTED_TAGS and not element.keys():
            stack.extend(element)
            continue
        if _is_boilerplate(element):
            element.tag = "removed"
            continue
        style = styles.get_style(element)
        is_struck = element.tag in _STRUCK_TAGS or "line-through" in style
        if is_struck or (_is_hidden(element, style) and element.get("id") not in panel_ids):
            hidden_counts["struck text" if is_struck else "hidden elements"] += any(map(str.strip, element.itertext()))
            if element.tag in ("td", "th") and "none" not in style:
                element.text, element[:] = None, []
            else:
                element.tag = "removed"
            continue
        if element.tag in ("span", "font") and (script := re.search(r"vertical-align\s*:\s*(su[pb])", style)):
            element.tag = script[1]
        elif element.tag in ("span", "font") and "relative" in style and re.search(r"(?<![\w-])top\s*:\s*-", style):
            element.tag = "sup"
        stack.extend(element)
    etree.strip_elements(root, "removed", with_tail=False)


def _is_boilerplate(element: Element) -> bool:
    tag = element.tag
    if tag in _BOILERPLATE_TAGS or element.get("role") == "navigation":
        return True
    if tag == "sup":
        return element.find("a") is not None
    if tag == "button":
        text = "".join(element.itertext()).strip()
        is_disclosure = element.get("aria-expanded") or element.get("aria-controls")
        is_heading = element.getparent().tag in ("h2", "h3", "h4", "h5", "h6", "dt")
        return not (
            is_heading or text.rstrip("+-▼▾ ").endswith(("?", "？")) or len(text.split()) > (1 if is_disclosure else 4)
        )
    if tag == "figcaption":
        # A picture's label, with no picture, reads as one more item of the text beside it.
        text = "".join(element.itertext()).strip()
        return len(text) < 60 and not any(map(str.isdigit, text)) and element.getparent().find("table") is None
    return False


def _is_hidden(element: Element, style: str) -> bool:
    if element.get("hidden") not in (None, "until-found") or element.get("aria-hidden") == "true":
        return True
    match = _HIDDEN_STYLE.search(style) if style else None
    # A container sets font-size to 0 to remove the gaps between children that have their own size.
    return bool(match) and not (match[0].startswith("font-size") and len(element))
