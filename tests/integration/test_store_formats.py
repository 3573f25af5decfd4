"""Stores written by released versions open whole, and their unfinished threads resume.

store-format-1.db was written by commit 3b81914. store-format-1.json holds what that commit showed for each thread,
and the result of resuming it there.
"""

import json
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from folkmoot import api
from folkmoot.report.markdown import strip_annotations

FIXTURES = Path(__file__).parents[1] / "fixtures"
STORED_SOURCE_PATH = "/tmp/fixture-00000000"
EXPECTED_JSON = (FIXTURES / "store-format-1.json").read_text()


@pytest.fixture
def expected_threads(tmp_path):
    """Installs the store, with its source path replaced by one of equal length so that msgpack blobs stay valid."""
    with tempfile.TemporaryDirectory(prefix="fixture-", dir="/tmp") as source_path:
        shutil.copytree(FIXTURES / "store-format-1-sources", source_path, dirs_exist_ok=True)
        old_name, new_name = Path(STORED_SOURCE_PATH).name, Path(source_path).name

        def replace_path(value):
            if isinstance(value, bytes):
                return value.replace(old_name.encode(), new_name.encode())
            return value and value.replace(old_name, new_name)

        (tmp_path / ".home").mkdir()
        store_path = shutil.copy(FIXTURES / "store-format-1.db", tmp_path / ".home/threads.db")
        with closing(sqlite3.connect(store_path)) as connection, connection:
            connection.create_function("replace_path", 1, replace_path)
            connection.execute("UPDATE requests SET job = replace_path(job), result = replace_path(result)")
            connection.execute("UPDATE checkpoints SET checkpoint = replace_path(checkpoint)")
            connection.execute("UPDATE writes SET value = replace_path(value)")
        yield json.loads(replace_path(EXPECTED_JSON))


def assert_contains(actual, expected):
    """`actual` may have keys that later versions added."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_contains(actual[key], value)
    elif isinstance(expected, list):
        for actual_item, expected_item in zip(actual, expected, strict=True):
            assert_contains(actual_item, expected_item)
    else:
        assert actual == expected


def test_every_thread_opens_whole(expected_threads, tmp_path):
    assert {thread.name or thread.thread_id for thread in api.threads()} == set(expected_threads)
    for name, expected in expected_threads.items():
        assert_contains(api.show(name).model_dump(mode="json"), expected["shown"])
        assert len(api.trace(name)) == expected["event_count"]
        if expected["shown"]["text"]:
            assert api.export(name, tmp_path / f"{name}.html").stat().st_size


@pytest.mark.parametrize("name", json.loads(EXPECTED_JSON))
def test_thread_resumes_to_the_same_result(expected_threads, name):
    expected = expected_threads[name]
    result = api.resume(name, **expected["resume_arguments"])
    assert result.status == expected["resumed"]["status"]
    assert strip_annotations(result.text) == strip_annotations(expected["resumed"]["text"])
    assert result.text.partition("## Sources")[2] == expected["resumed"]["text"].partition("## Sources")[2]


@pytest.mark.parametrize(("name", "expected_text"), [("follow-up", "850 euros"), ("table", "395")])
def test_finished_thread_accepts_a_revision(expected_threads, name, expected_text):
    assert expected_text in api.run("shorter", thread=name).text
    assert api.show(name, 1).status == "complete"


def test_paused_draft_accepts_feedback(expected_threads):
    result = api.resume("paused-draft", revise="add the expenses")
    assert result.status == "awaiting_approval"
    assert "## Expenses" in result.text
