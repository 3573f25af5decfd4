import shutil
import signal
import sqlite3
import threading
from pathlib import Path

import pytest
from fake_ollama import FakeResponse, get_prompt, get_role

from folkmoot import api
from folkmoot.store.database import SqliteDatabase
from folkmoot.store.ledger import Ledger

RENT, SKY = "What is the rent?", "Why is the sky blue?"


@pytest.mark.parametrize(("stop", "code"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_stopped_run_resumes_with_its_own_settings_and_repeats_no_finished_call(ollama, spawn, configure, stop, code):
    ollama.queue_responses("writer", FakeResponse("Never seen.", hold=threading.Event()))
    process = spawn("run", SKY, "--thread", "t", "--max-tokens", "3000")
    ollama.wait_for_requests("writer")
    assert api.threads()[0].status == "running"
    with pytest.raises(api.Refused, match="busy"):
        api.resume("t")
    process.send_signal(stop)
    assert process.wait() == code
    assert api.threads()[0].status == "interrupted"
    with pytest.raises(api.Refused, match="folkmoot resume"):
        api.run("Another", thread="t")

    configure(mode="orchestrator", model="missing")
    result = api.resume("t")
    assert result.status == "complete"
    assert [get_role(body) for body in ollama.chat_requests] == ["researcher", "writer", "writer", "reviewer"]
    assert result.usage.eval_tokens > ollama.chat_requests[1]["options"]["num_predict"]


def test_a_finished_call_is_replayed_when_its_checkpoint_was_lost(ollama, tmp_path):
    first = api.run(SKY, thread="t")
    with sqlite3.connect(tmp_path / ".home/threads.db") as db:
        db.execute("DELETE FROM writes")
        db.execute(
            "DELETE FROM checkpoints WHERE checkpoint_id NOT IN (SELECT checkpoint_id FROM checkpoints ORDER BY 1 LIMIT 3)"
        )
    assert api.resume("t") == first
    assert len(ollama.chat_requests) == 3


def test_revise_twice_then_approve(ollama, notes):
    ollama.queue_responses(
        "writer",
        "The rent is 850 euros a month.",
        "The main risk is damp in the cellar.",
        "The deposit is 1,700 euros.",
    )
    assert api.run(RENT, [notes], thread="t", review=True, max_revisions=0).status == "awaiting_approval"
    assert api.resume("t", revise="add risks").status == "awaiting_approval"
    paused = api.resume("t", revise="shorten")
    assert api.resume("t") == paused == api.show("t")
    assert all(change in get_prompt(ollama.chat_requests[-1]) for change in ("add risks", "shorten"))
    approved = api.resume("t", approve=True)
    assert (approved.status, approved.text, len(ollama.chat_requests)) == ("complete", paused.text, 6)
    assert approved.text.startswith("The deposit")
    with pytest.raises(api.Refused, match="not waiting"):
        api.resume("t", reject=True)


def test_an_edit_is_checked_again_and_left_as_typed(notes):
    paused = api.run(RENT, [notes], thread="t", review=True)
    result = api.resume("t", edit=paused.text.replace("[1]", "[1] The deposit is 5 euros.", 1))
    assert [(c.text, c.verdict) for c in result.claims] == [
        ("The rent is 850 euros a month.", "supported"),
        ("The deposit is 5 euros.", "unsupported"),
    ]
    assert result.status == "partial"


def test_approval_changes_no_verdict_and_rejection_is_recorded(ollama, notes):
    ollama.default_responses["writer"] = "Pets cost 40 euros."
    for decision, status in (("approve", "partial"), ("reject", "rejected")):
        result = api.resume(api.run(RENT, [notes], review=True).thread_id, **{decision: True})
        assert (result.status, result.claims[0].verdict) == (status, "unsupported")
        assert [e["decision"] for e in api.trace(result.thread_id) if e["kind"] == "approval"] == [decision]


@pytest.mark.parametrize("decision", [{"revise": " "}, {"edit": ""}, {"approve": True, "reject": True}])
def test_an_invalid_decision_leaves_the_thread_waiting(notes, decision):
    api.run(RENT, [notes], thread="t", review=True)
    with pytest.raises(api.Refused):
        api.resume("t", **decision)
    assert api.show("t").status == "awaiting_approval"


def test_the_outline_can_be_edited_before_any_writing(ollama, notes):
    paused = api.run("Write a brief covering rent, pets and parking", [notes], thread="t", review_outline=True)
    assert (paused.text, ollama.get_requests("writer")) == ("- Rent\n- Pets\n- Parking", [])
    assert "## Risks" in api.resume("t", edit="- Rent\n- Risks").text


def test_of_two_racing_decisions_exactly_one_takes_effect(notes, spawn):
    api.run(RENT, [notes], thread="t", review=True)
    codes = [process.wait() for process in [spawn("resume", "t", flag) for flag in ("--approve", "--reject")]]
    assert (codes, api.show("t").status) in (([0, 2], "complete"), ([2, 3], "rejected"))


def test_moved_sources_are_named_and_the_thread_is_kept(ollama, notes):
    ollama.default_responses["writer"] = FakeResponse(status=500)
    api.run(RENT, [notes], thread="t")
    ollama.default_responses.clear()
    notes.rename("elsewhere")
    with pytest.raises(api.Refused, match="put it back"):
        api.resume("t")
    Path("elsewhere").rename(notes)
    assert api.resume("t").status == "complete"


def test_delete_leaves_none_of_the_content_and_the_home_is_private(notes, tmp_path):
    api.run(RENT, [notes], thread="t")
    home = tmp_path / ".home"
    assert all(path.stat().st_mode & 0o077 == 0 for path in [home, *home.iterdir()])
    api.delete("t")
    assert not api.threads()
    assert not [path for path in home.rglob("*") if path.is_file() and b"850 euros" in path.read_bytes()]


def test_a_damaged_or_newer_store_is_never_replaced(notes, tmp_path):
    api.run(RENT, [notes])
    store = tmp_path / ".home/threads.db"
    with sqlite3.connect(store) as db:
        db.execute("UPDATE format SET version = 99")
    db.close()
    with pytest.raises(api.Refused, match="newer Folkmoot"):
        api.threads()
    for file in store.parent.glob("threads.db-*"):
        file.unlink()
    store.write_bytes(b"not a database" * 100)
    with pytest.raises(api.OutsideFault, match="damaged"):
        api.run(RENT, [notes])
    assert store.read_bytes() == b"not a database" * 100


def test_storage_grows_in_step_with_the_follow_ups(notes, tmp_path):
    def stored_after(rounds):
        for _ in range(rounds):
            api.run("make it shorter" if api.threads() else RENT, [notes], thread="t")
        with sqlite3.connect(tmp_path / ".home/threads.db") as db:
            return db.execute("SELECT sum(length(checkpoint)) FROM checkpoints").fetchone()[0]

    assert stored_after(3) * 13 > stored_after(27)


def test_storage_grows_in_step_with_the_turns(ollama, tmp_path):
    workers = [api.Worker(name=f"w{n}", description="Helps", prompt="Help.") for n in range(40)]
    ollama.default_responses["own"] = "A long finding. " * 100

    def stored_for(turns):
        ollama.queue_responses("orchestrator", *({"delegations": [{"agent": f"w{n}"}]} for n in range(turns)))
        thread = api.run(SKY, workers=workers, max_turns=50, max_tokens=10**5).thread_id
        with sqlite3.connect(tmp_path / ".home/threads.db") as db:
            tables = ("checkpoints", "writes", "calls", "events")
            rows = [
                row for table in tables for row in db.execute(f"SELECT * FROM {table} WHERE thread_id = ?", [thread])
            ]
        return sum(len(cell) for row in rows for cell in row if isinstance(cell, str | bytes))

    few, many = stored_for(4), stored_for(40)
    assert len(ollama.get_requests("own")) == 44
    assert many < 11 * few


def test_a_store_of_format_1_still_opens_and_resumes(tmp_path):
    (tmp_path / ".home").mkdir()
    shutil.copy(Path(__file__).parents[1] / "fixtures/store-format-1-minimal.db", tmp_path / ".home/threads.db")
    assert {thread.name: thread.status for thread in api.threads()} == {
        "done": "complete",
        "paused": "awaiting_approval",
    }
    assert api.resume("paused", approve=True).text.startswith("Keep it simple.")
    assert api.run("shorter", thread="done").status == "complete"
    assert api.show("done", 1).usage.calls == 3


def test_a_decision_needs_no_ollama(ollama, notes):
    api.run(RENT, [notes], thread="t", review=True)
    ollama.stop()
    assert api.resume("t", approve=True).status == "complete"


def test_a_settled_call_takes_no_later_data(tmp_path):
    ledger = Ledger(SqliteDatabase(tmp_path / ".home"), api.run(SKY).thread_id, 1)
    before, held = ledger.get_remaining_tokens(), ledger.reserve_tokens("key", {"model": "m"}, 50, 1)
    ledger.settle_reservation(held, 7, {}, {"content": "first"})
    ledger.settle_reservation(held, 0, {}, {"content": "late"})
    assert (ledger.get_cached_response("key"), ledger.get_remaining_tokens()) == ({"content": "first"}, before - 7)
