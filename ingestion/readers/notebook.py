"""Jupyter notebooks: Markdown cells, code cells and their text output."""

import json

from .builder import DocumentBuilder
from .html import add_html
from .markdown import add_markdown
from .text import add_paragraphs, decode_text


def read_notebook(data: bytes, builder: DocumentBuilder) -> None:
    for cell in json.loads(decode_text(data))["cells"]:
        source = "".join(cell.get("source", ""))
        if cell["cell_type"] == "markdown":
            add_markdown(source, builder)
        else:
            builder.add_code(source)
        for output in cell.get("outputs", []):
            formats = {
                name: "".join(value) for name, value in output.get("data", {}).items() if name.startswith("text/")
            }
            if "text/markdown" in formats:
                add_markdown(formats["text/markdown"], builder)
            elif "text/html" in formats:
                add_html(formats["text/html"], builder)
            elif output.get("output_type") == "error":
                builder.add_text(f"{output.get('ename')}: {output.get('evalue')}")
            else:
                add_paragraphs(formats.get("text/plain") or "".join(output.get("text", "")), builder)
