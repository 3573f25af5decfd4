"""The coordinate frame of a PDF page, and its images and horizontal lines."""

import ctypes
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
import pypdfium2 as pdfium
from numpy.typing import NDArray
from pypdfium2 import raw

from ....state import limits
from ..layout.geometry import Page, Rule

_MAX_RULES = 3000


def bind_function(function: Any, result_type: Any, *argument_types: Any) -> Callable[..., Any]:
    """A PDFium `function` that takes pointers as integers, which costs a third of the checked binding per call."""
    return ctypes.PYFUNCTYPE(result_type, *argument_types)(get_address(function))


def get_address(pointer: Any) -> int:
    return ctypes.cast(pointer, ctypes.c_void_p).value or 0


_POINTER = ctypes.c_void_p
_get_page_object = bind_function(raw.FPDFPage_GetObject, _POINTER, _POINTER, ctypes.c_int)
_get_form_object = bind_function(raw.FPDFFormObj_GetObject, _POINTER, _POINTER, ctypes.c_ulong)
_count_form_objects = bind_function(raw.FPDFFormObj_CountObjects, ctypes.c_int, _POINTER)
_get_type = bind_function(raw.FPDFPageObj_GetType, ctypes.c_int, _POINTER)
_get_matrix = bind_function(raw.FPDFPageObj_GetMatrix, ctypes.c_int, _POINTER, _POINTER)
_get_bounds = bind_function(raw.FPDFPageObj_GetBounds, ctypes.c_int, *[_POINTER] * 5)


class Frame(NamedTuple):
    """Maps PDF coordinates to those of `layout`."""

    box: tuple[float, float, float, float]
    """The visible page: left, bottom, right, top."""
    text_turns: int
    """The clockwise quarter turns that make the text upright."""

    def convert_box(self, left: Any, bottom: Any, right: Any, top: Any) -> tuple[Any, Any, Any, Any]:
        """Returns left, top, right and bottom. Takes numbers or arrays."""
        x0, y0, x1, y1 = self.box
        match self.text_turns:
            case 0:
                return left - x0, y1 - top, right - x0, y1 - bottom
            case 1:
                return bottom - y0, left - x0, top - y0, right - x0
            case 2:
                return x1 - right, bottom - y0, x1 - left, top - y0
        return y1 - top, x1 - right, y1 - bottom, x1 - left


@dataclass
class Graphics:
    rules: list[Rule] = field(default_factory=list)
    image_area: float = 0
    image_count: int = 0
    path_count: int = 0


def render_upright(source: pdfium.PdfPage, page: Page, scale: float) -> NDArray[np.uint8]:
    """The grey pixels of `source` in the coordinates of `page`, at `scale` or as near as `limits.OCR_PIXELS` allows."""
    scale = min(scale, math.sqrt(limits.OCR_PIXELS / (page.width * page.height)))
    bitmap = source.render(scale, -90 * page.quarter_turns % 360, may_draw_forms=False, grayscale=True)  # pyright: ignore[reportArgumentType]
    return bitmap.to_numpy().reshape(bitmap.height, bitmap.width).copy()


def read_graphics(page: pdfium.PdfPage, frame: Frame) -> Graphics:
    graphics, values = Graphics(), (ctypes.c_float * 6)()
    addresses = [ctypes.addressof(values) + 4 * index for index in range(4)]
    objects = map(_get_page_object, repeat(get_address(page.raw)), range(raw.FPDFPage_CountObjects(page)))
    stack: list[tuple[list[int], pdfium.PdfMatrix | None]] = [(list(objects), None)]
    while stack:
        handles, matrix = stack.pop()
        for handle, object_type in zip(handles, map(_get_type, handles), strict=True):
            if object_type == raw.FPDF_PAGEOBJ_TEXT:
                continue
            if object_type == raw.FPDF_PAGEOBJ_FORM and _get_matrix(handle, addresses[0]):
                own = pdfium.PdfMatrix(*values)
                children = map(_get_form_object, repeat(handle), range(_count_form_objects(handle)))
                stack.append((list(children), own.multiply(matrix) if matrix else own))
            elif _get_bounds(handle, *addresses):
                left, top, right, bottom = frame.convert_box(*(matrix.on_rect(*values[:4]) if matrix else values[:4]))
                if object_type == raw.FPDF_PAGEOBJ_IMAGE:
                    graphics.image_count += 1
                    graphics.image_area += (right - left) * (bottom - top)
                    continue
                graphics.path_count += 1
                if bottom - top < 3 < right - left and len(graphics.rules) < _MAX_RULES:
                    graphics.rules.append(Rule((top + bottom) / 2, left, right))
    return graphics
