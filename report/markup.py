"""Parses a deliverable's Markdown with everything that could load or run something turned off."""

from markdown_it import MarkdownIt


def create_markdown_parser() -> MarkdownIt:
    return MarkdownIt("commonmark", {"html": False}).disable(["image", "link", "autolink", "reference"])
