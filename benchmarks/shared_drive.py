"""Writes a drive of `drives.py` to disk, each file in its own format."""

from pathlib import Path

import docx
import openpyxl
import pptx
from drives import FERRIES


def build(directory: Path, files: dict[str, str] = FERRIES) -> Path:
    for name, text in files.items():
        path, (title, *lines) = directory / name, text.split("\n")
        path.parent.mkdir(parents=True, exist_ok=True)
        match path.suffix:
            case ".docx":
                document = docx.Document()
                document.add_heading(title, 1)
                for line in lines:
                    document.add_paragraph(line)
                document.save(str(path))
            case ".pptx":
                deck = pptx.Presentation()
                slide = deck.slides.add_slide(deck.slide_layouts[1])
                slide.shapes.title.text, slide.placeholders[1].text = title, "\n".join(lines)
                deck.save(str(path))
            case ".xlsx":
                book = openpyxl.Workbook()
                for line in [title, *lines]:
                    book.active.append(line.split("|"))
                book.save(path)
            case ".csv":
                path.write_text(text.replace("|", ";"), encoding="utf-8-sig", newline="\r\n")
            case ".html":
                path.write_text(
                    f"<nav>Home</nav><h1>{title}</h1>" + "".join(f"<p>{line}</p>" for line in lines), "utf-8"
                )
            case ".pdf":
                path.write_bytes(_pdf([title, *lines]))
            case _:
                path.write_text("\n\n".join(["# " * (path.suffix == ".md") + title, *lines]), "utf-8")
    return directory


def _pdf(lines: list[str]) -> bytes:
    content = "BT /F 10 Tf 16 TL 60 760 Td " + " ".join(f"({line}) '" for line in lines) + " ET"
    font = "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R/Resources<</Font<</F{font}>>>>>>",
        f"<</Length {len(content)}>>stream\n{content}\nendstream",
    ]
    body = "".join(f"{n} 0 obj\n{item}\nendobj\n" for n, item in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>".encode("cp1252")
