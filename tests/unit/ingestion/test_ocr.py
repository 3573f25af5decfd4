import io
import shutil
from pathlib import Path

import docx
import pytest
from sample_files import build_pdf, build_scan, draw_rows, draw_text, render_png, save_to_bytes

from folkmoot import api
from folkmoot.ingestion import ocr
from folkmoot.ingestion.pool import read_documents
from folkmoot.ingestion.readers import read_bytes
from folkmoot.ingestion.tesseract import Tesseract
from folkmoot.retrieval import indexing
from folkmoot.state.documents import DocumentParseError

SENTENCE = "The harbour fee is 640 euros for each season."
PAGE = draw_text(72, 700, SENTENCE)


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    """Fetches Tesseract from conda-forge unless it is installed."""
    engine = ocr.OcrEngine(tmp_path_factory.mktemp("ocr"), lambda _: True)
    assert engine.ensure_executable(), engine.failure
    return engine


def test_consent_is_asked_once_and_only_for_a_scan(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda *_, **__: None)
    prompts = []
    engine = ocr.OcrEngine(tmp_path, lambda prompt: bool(prompts.append(prompt)))
    assert not next(read_documents([(build_pdf(PAGE), "pdf")], engine)).problems
    assert not prompts
    documents = list(
        read_documents([(build_scan(PAGE, "Received by the harbour office"), "pdf"), (render_png(PAGE), "png")], engine)
    )
    assert [[problem.code for problem in document.problems] for document in documents] == [["ocr_unavailable"]] * 2
    assert len(prompts) == 1


def test_data_that_is_not_an_image_never_reaches_tesseract():
    with pytest.raises(DocumentParseError, match="not a PNG"):
        Tesseract("missing-program").recognize_image(b"scan.png\n")


def test_a_program_that_cannot_start_is_named():
    (problem,) = read_bytes(render_png(PAGE), "png", Tesseract("missing-program")).problems
    assert (problem.code, "could not start" in problem.message) == ("unreadable", True)


@pytest.mark.real
def test_scans_are_read_and_marked_as_ocr(engine):
    word_file = docx.Document()
    word_file.add_picture(io.BytesIO(render_png(PAGE)))
    items = [(build_scan(PAGE), "pdf"), (render_png(PAGE), "png"), (save_to_bytes(word_file), "docx")]
    for document in read_documents(items, engine):
        assert [(block.text, block.is_ocr) for block in document.blocks] == [(SENTENCE, True)]
        assert not document.problems


@pytest.mark.real
def test_unread_scan_is_read_once_tesseract_exists_and_then_cached(engine, write, monkeypatch):
    scan = write("scan.pdf", build_scan(PAGE))
    with monkeypatch.context() as patch:
        patch.setenv("PATH", "")
        assert any("page 1 is scanned" in warning for warning in api.search("harbour fee", [scan]).warnings)
    monkeypatch.setenv("PATH", str(Path(engine.find_executable()).parent))
    assert [(SENTENCE in passage.text, passage.is_ocr) for passage in api.search("harbour fee", [scan]).passages] == [
        (True, True)
    ]
    monkeypatch.setattr(indexing, "read_documents", lambda *_: pytest.fail("The scan was read again."))
    assert SENTENCE in api.search("harbour fee", [scan]).passages[0].text


@pytest.mark.real
def test_stamp_does_not_hide_the_scan_under_it(engine):
    (document,) = read_documents([(build_scan(PAGE, "Received by the harbour office."), "pdf")], engine)
    assert [(block.text, block.is_ocr) for block in document.blocks] == [
        ("Received by the harbour office.", False),
        (SENTENCE, True),
    ]
    assert document.blocks[1].regions[0].left == pytest.approx(72 / 612, abs=0.01)


@pytest.mark.real
@pytest.mark.parametrize("rotation", [0, 90, 180])
def test_scanned_table_keeps_its_columns_at_any_rotation(engine, rotation):
    prose = [[f"{SENTENCE} Members pay it at the office on day {day}."] for day in range(11, 17)]
    rows = [
        ["Vessel", "Deposit", "Balance"],
        ["Marigold", "120", "520"],
        ["Kingfisher", "", "640"],
        ["Osprey", "300", "340"],
    ]
    content = draw_rows(prose, [72]) + draw_rows(rows, [72, 220, 320], top=540)
    (document,) = read_documents([(render_png(content, rotation), "png")], engine)
    assert "Vessel: Kingfisher; Balance: 640" in [block.text for block in document.blocks]
