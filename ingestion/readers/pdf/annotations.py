"""Form values, comments and strikeouts, which a PDF stores outside the content of its pages."""

import ctypes
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import pypdfium2 as pdfium
from pypdfium2 import raw

from ..builder import clean_text
from ..inline import format_checkbox
from ..layout.geometry import Page, Rule, Segment
from .graphics import Frame

_INVISIBLE = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_PASSWORD_FIELD = 1 << 13
_MAX_ANNOTATIONS = 2000


@dataclass
class Annotations:
    values: list[tuple[Segment, str]] = field(default_factory=list)
    """The value of each form field, with the field's name."""
    comments: list[tuple[str, str]] = field(default_factory=list)
    strikeouts: list[Rule] = field(default_factory=list)


def read_annotations(page: pdfium.PdfPage, frame: Frame) -> Annotations:
    annotations = Annotations()
    for index in range(min(raw.FPDFPage_GetAnnotCount(page), _MAX_ANNOTATIONS)):
        handle = raw.FPDFPage_GetAnnot(page, index)
        subtype = raw.FPDFAnnot_GetSubtype(handle)
        if (
            subtype not in (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP)
            and not raw.FPDFAnnot_GetFlags(handle) & _INVISIBLE
        ):
            rectangle = raw.FS_RECTF()
            raw.FPDFAnnot_GetRect(handle, rectangle)
            bounds = rectangle.left, rectangle.bottom, rectangle.right, rectangle.top
            if subtype == raw.FPDF_ANNOT_WIDGET:
                annotations.values += _read_field(page.formenv, handle, frame.convert_box(*bounds))
            elif text := _get_entry(handle, b"Contents"):
                annotations.comments.append((text, _get_entry(handle, b"T")))
            if subtype == raw.FPDF_ANNOT_STRIKEOUT:
                boxes = [frame.convert_box(*box) for box in _list_marked_boxes(handle) or [bounds]]
                annotations.strikeouts += [
                    Rule(0.45 * top + 0.55 * bottom, left, right) for left, top, right, bottom in boxes
                ]
        raw.FPDFPage_CloseAnnot(handle)
    return annotations


def add_form_values(page: Page, values: list[tuple[Segment, str]]) -> None:
    """Puts each value after the label on its left or above it, and each checkbox before the label on its right."""
    labels = list(page.segments)
    for value, name in values:
        is_box = value.text.endswith("checked]")
        line = [
            label for label in labels if label.is_on_line(value) or value.top < label.top < label.bottom < value.bottom
        ]
        after = [label for label in line if is_box and -value.size < label.left - value.right < 3 * label.size]
        before = [label for label in line if label.left < value.left]
        above = [o for o in labels if 0 < value.top - o.top < 2.5 * o.size and abs(o.left - value.left) < 2 * o.size]
        if after:
            label = min(after, key=lambda label: label.left)
            label.text = f"{value.text} {label.text}"
        elif before or above:
            label = max(before, key=lambda label: label.left) if before else max(above, key=lambda label: label.top)
            label.text = label.text.rstrip("_ ")
            label.text += f" {value.text}" if label.text.endswith((":", "?", "$", "]")) else f": {value.text}"
            label.right = max(label.right, min(value.right, value.left + len(value.text) * label.size / 2))
        else:
            value.text = f"{name}: {value.text}" if name else value.text
            page.segments.append(value)


def _read_field(form: Any, handle: Any, box: tuple[float, float, float, float]) -> list[tuple[Segment, str]]:
    field_type = raw.FPDFAnnot_GetFormFieldType(form, handle) if form else None
    name = _read_string(partial(raw.FPDFAnnot_GetFormFieldAlternateName, form, handle)) if form else ""
    if field_type in (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON):
        text = format_checkbox(
            bool(raw.FPDFAnnot_IsChecked(form, handle)) or _get_entry(handle, b"AS") not in ("", "Off")
        ).strip()
    elif field_type in (raw.FPDF_FORMFIELD_TEXTFIELD, raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX):
        is_secret = raw.FPDFAnnot_GetFormFieldFlags(form, handle) & _PASSWORD_FIELD
        text = "" if is_secret else _read_string(partial(raw.FPDFAnnot_GetFormFieldValue, form, handle))
    else:
        # Merging PDFs often drops the form's dictionary, but each widget keeps its value.
        state = _get_entry(handle, b"AS")
        text = format_checkbox(state != "Off").strip() if state else _get_entry(handle, b"V")
    return (
        [(Segment(text, *box, size=min(max(box[3] - box[1], 1), 12)), name or _get_entry(handle, b"T"))] if text else []
    )


def _list_marked_boxes(handle: Any) -> list[tuple[float, float, float, float]]:
    boxes, points = [], raw.FS_QUADPOINTSF()
    for index in range(min(raw.FPDFAnnot_CountAttachmentPoints(handle), 200)):
        raw.FPDFAnnot_GetAttachmentPoints(handle, index, points)
        xs, ys = (points.x1, points.x2, points.x3, points.x4), (points.y1, points.y2, points.y3, points.y4)
        boxes.append((min(xs), min(ys), max(xs), max(ys)))
    return boxes


def _get_entry(handle: Any, key: bytes) -> str:
    return _read_string(partial(raw.FPDFAnnot_GetStringValue, handle, key))


def _read_string(function: Callable[[Any, int], int]) -> str:
    """Calls a PDFium `function` that fills a UTF-16 buffer, first for its length."""
    length = function(None, 0)
    buffer = (ctypes.c_ushort * (length // 2 + 1))()
    function(buffer, length)
    return clean_text(bytes(buffer).decode("utf-16-le", "replace").rstrip("\0"))
