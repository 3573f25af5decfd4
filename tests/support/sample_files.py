"""Builds small PDF, Office and OpenDocument files from their source text."""

import io
import zipfile

import pypdfium2 as pdfium

from folkmoot.ingestion.readers import read_bytes


def read_texts(data, extension):
    """The text of every block except the sentence on a table's size."""
    document = read_bytes(data.encode() if isinstance(data, str) else data, extension)
    assert all(problem.is_informational for problem in document.problems), document.problems
    return [block.text for block in document.blocks if block.kind != "table"]


def save_to_bytes(document):
    buffer = io.BytesIO()
    document.save(buffer)
    return buffer.getvalue()


def build_zip(parts):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def build_opendocument(body, styles=""):
    prefixes = "office text table style draw presentation dc".split()
    namespaces = " ".join(f'xmlns:{prefix}="urn:{prefix}"' for prefix in prefixes)
    content = f"<office:automatic-styles>{styles}</office:automatic-styles><office:body>{body}</office:body>"
    return build_zip({"content.xml": f"<office:document-content {namespaces}>{content}</office:document-content>"})


def draw_text(x, y, text, size=11, font="Regular"):
    escaped = text.replace("(", "\\(").replace(")", "\\)")
    return f"BT /{font} {size} Tf {x} {y} Td ({escaped}) Tj ET\n"


def draw_rows(rows, columns, top=700):
    return "".join(
        draw_text(x, top - 16 * index, cell)
        for index, row in enumerate(rows)
        for x, cell in zip(columns, row, strict=True)
        if cell
    )


def build_pdf(*page_contents, page_entries="", annotations=(), to_unicode=None):
    """`annotations` go on every page. `to_unicode` maps characters of the Regular font to the ones that they stand for."""
    pairs = "".join(f"<{ord(code):02x}><{ord(char):04x}>" for code, char in (to_unicode or {}).items())
    character_map = f"begincmap {len(to_unicode or {})} beginbfchar {pairs} endbfchar endcmap"
    first_page = 4 + len(annotations)
    references = " ".join(f"{4 + index} 0 R" for index in range(len(annotations)))
    kids = " ".join(f"{first_page + 2 * index} 0 R" for index in range(len(page_contents)))
    objects = [
        f"<</Type/Catalog/Pages 2 0 R{f'/AcroForm<</Fields[{references}]>>' * bool(annotations)}>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(page_contents)}>>",
        f"<</Length {len(character_map)}>>stream\n{character_map}\nendstream",
        *annotations,
    ]
    fonts = (
        f"/Regular<</Type/Font/Subtype/Type1/BaseFont/Helvetica{'/ToUnicode 3 0 R' * bool(to_unicode)}>>"
        "/Bold<</Type/Font/Subtype/Type1/BaseFont/Helvetica-Bold>>"
    )
    for content in page_contents:
        objects.append(
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents {len(objects) + 2} 0 R{page_entries}"
            f"/Annots[{references}]/Resources<</Font<<{fonts}>>>>>>"
        )
        objects.append(f"<</Length {len(content)}>>stream\n{content}\nendstream")
    body = "".join(f"{number} 0 obj\n{item}\nendobj\n" for number, item in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>".encode()


def render_png(content, rotation=0):
    buffer = io.BytesIO()
    pdfium.PdfDocument(build_pdf(content))[0].render(3, rotation).to_pil().save(buffer, "PNG")
    return buffer.getvalue()


def build_scan(content, stamp=""):
    """A PDF that shows `content` as an image, with `stamp` as its only real text."""
    file = pdfium.PdfDocument(build_pdf(draw_text(72, 30, stamp)))
    page, image = file[0], pdfium.PdfImage.new(file)
    image.set_bitmap(pdfium.PdfDocument(build_pdf(content))[0].render(3))
    image.set_matrix(pdfium.PdfMatrix().scale(612, 792))
    page.insert_obj(image)
    page.gen_content()
    return save_to_bytes(file)
