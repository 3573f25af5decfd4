import io
import json
import os
import pty
import select
import shutil
import subprocess
import sys

import docx
import pytest
from fake_ollama import FakeModel, FakeResponse
from rich.console import Console

from folkmoot import api
from folkmoot.cli.live import LiveView
from folkmoot.config.settings import load_settings

RENT = "What is the rent?"
HOSTILE = (
    "The rent is 850 euros <img src=http://127.0.0.1:9/x onerror=alert(1)> ![a](http://127.0.0.1:9/y) \x1b[31m[bold]."
)


def test_the_result_alone_is_on_standard_output(cli, notes):
    code, out, err = cli("run", RENT, "--source", notes)
    assert (code, out) == (0, api.show(api.threads()[0].thread_id).text + "\n")
    assert api.threads()[0].thread_id in err


def test_each_ending_has_its_exit_status_and_one_json_object(cli, notes, ollama):
    def ending(*args):
        code, result, _ = cli(*args, "--json")
        return code, result["status"]

    assert ending("run", RENT, "--source", notes, "--review", "--thread", "t") == (4, "awaiting_approval")
    assert ending("resume", "t", "--reject") == (3, "rejected")
    assert ending("run", "Who won the cup?", "--source", notes) == (3, "no_evidence")
    assert ending("consult", "Should we move?") == (0, "complete")
    ollama.default_responses["writer"] = FakeResponse(status=500)
    assert ending("run", RENT, "--source", notes) == (1, "failed")


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["run", " "], "empty"),
        (["run", "x" * 1_000_001], "larger than 1 MB"),
        (["run", "x", "--source", "absent"], "absent"),
        (["run", "x", "--max-tokens", "0"], "max_tokens"),
        (["run", "x", "--mode", "wild"], "--mode"),
        (["run", "x", "-o", "absent/x.md"], "folder"),
        (["run", "x", "--config", "absent.yaml"], "absent.yaml"),
        (["resume", "nobody"], "folkmoot threads"),
        (["search", "x"], "--source"),
        (["check", "absent.md", "--source", "."], "absent.md"),
    ],
)
def test_bad_input_is_refused_by_its_cause_before_any_work(cli, ollama, args, cause):
    code, result, err = cli(*args, "--json")
    assert (code, result["status"]) == (2, "refused")
    assert cause in err
    assert not ollama.chat_requests


def test_settings_layer_in_order(configure, write, monkeypatch):
    configure(model="user", budgets={"max_turns": 3, "max_tokens": 50}, experts={"timeout": "1m30s"})
    write("folkmoot.yaml", "model: folder\nbudgets:\n  max_turns: 4\n")
    settings = load_settings()
    assert (settings.model, settings.budgets.max_turns, settings.budgets.max_tokens, settings.experts.timeout) == (
        "folder",
        4,
        50,
        90,
    )
    monkeypatch.setenv("FOLKMOOT_MODEL", "environment")
    assert (load_settings().model, load_settings(flags={"model": "flag"}).model) == ("environment", "flag")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        *[(f"{key}: {{}}", f"may not set {key}") for key in ("ollama", "web", "tracing", "server", "agents")],
        ("budgets: {max_turn: 3}", "budgets.max_turn: unknown key"),
        ("workers: [{name: a, description: b, prompt: c, output_schema: {type: text}}]", "not a JSON Schema"),
        ("mode: auto\nmode: pipeline", "twice"),
        ("model: " + "[" * 5000, "nested"),
        ("workers: &a [*a]", "folkmoot.yaml"),
    ],
)
def test_a_folders_settings_are_limited_and_bad_ones_are_named(write, text, cause):
    write("folkmoot.yaml", text)
    with pytest.raises(api.Refused, match=cause):
        load_settings()


def test_a_request_can_come_from_standard_input(spawn, notes):
    assert "850" in spawn("run", "-", "--source", notes, stdin=subprocess.PIPE).communicate(RENT)[0]


def test_a_failed_run_leaves_the_output_file_alone(cli, notes, ollama, write):
    output = write("answer.md", "precious")
    assert cli("run", "Who won the cup?", "--source", notes, "-o", output)[0] == 3
    ollama.default_responses["writer"] = FakeResponse(status=500)
    assert cli("run", RENT, "--source", notes, "-o", output)[0] == 1
    assert output.read_text() == "precious"
    ollama.default_responses.clear()
    assert cli("run", RENT, "--source", notes, "-o", output)[0] == 0
    assert "850" in output.read_text()


def test_untrusted_text_stays_text_in_the_terminal_and_every_export(cli, write, ollama, tmp_path):
    ollama.default_responses["writer"] = HOSTILE
    _, out, err = cli("run", "<script>rent</script> rent", "--source", write("n.md", HOSTILE), "--thread", "t")
    assert "\x1b" not in out + err + cli("trace", "t")[1] + cli("threads")[1]
    for name in ("r.html", "r.md", "r.docx"):
        assert cli("export", "t", "-o", name)[0] == 0
    page = (tmp_path / "r.html").read_text()
    assert "<img" not in page
    assert "<script" not in page
    assert "&lt;img" in page
    assert str(tmp_path) not in page
    assert "![a](" not in (tmp_path / "r.md").read_text()
    assert "<img src=" in docx.Document(tmp_path / "r.docx").paragraphs[1].text


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_in_chromium_a_citation_opens_its_quote_and_the_page_fits_a_phone(notes, tmp_path):
    page = api.export(api.run(RENT, [notes]).thread_id, "r.html").read_text()
    probe = """<script>const f = document.querySelector('iframe'); f.onload = () => { const d = f.contentDocument;
        d.querySelector('button').click(); document.body.textContent = 'RESULT ' + d.querySelector(':popover-open mark').textContent
        + ' ' + (d.documentElement.scrollWidth <= 360) }</script>"""
    from html import escape

    (tmp_path / "probe.html").write_text(f'<iframe width=360 srcdoc="{escape(page)}"></iframe>{probe}')
    flags = "--headless --disable-gpu --no-first-run --disable-background-networking --disable-component-update --disable-sync --dump-dom"
    command = [
        "chromium",
        *flags.split(),
        *["--no-sandbox"] * (os.geteuid() == 0),
        f"--user-data-dir={tmp_path}/.c",
        f"file://{tmp_path}/probe.html",
    ]
    assert (
        "RESULT The rent is 850 euros a month. true"
        in subprocess.run(command, capture_output=True, text=True, timeout=90).stdout
    )


def test_the_trace_names_model_swaps(cli, ollama):
    ollama.models["other:latest"] = FakeModel(family="qwen2")
    ollama.queue_responses("reviewer", {"verdict": "revise", "feedback": "More."})
    ollama.default_responses["writer"] = FakeResponse("Blue.", usage={"eval_count": 1, "load_duration": 5 * 10**9})
    cli("run", "Why is the sky blue?", "--thread", "t")
    events = [json.loads(line) for line in cli("trace", "t", "--jsonl")[1].splitlines()]
    assert events[-1]["mode"] == "model_swaps"
    assert events[-2]["status"] == "complete"


def test_at_a_terminal_an_empty_answer_asks_again_and_editing_opens_the_editor(spawn, notes, ollama, monkeypatch):
    monkeypatch.setenv("VISUAL", "sed -i '1s/.*/The deposit is 1,700 euros./'")
    ollama.queue_responses("writer", "The rent is 850 euros a month.", "The main risk is damp in the cellar.")
    ours, theirs = pty.openpty()
    process = spawn("run", RENT, "--source", notes, "--review", stdin=theirs, stderr=theirs)
    os.close(theirs)
    screen, decisions = b"", [b"r\nadd risks\n", b"\n", b"e\n"]
    while b"call(s)" not in screen:
        assert select.select([ours], [], [], 20)[0], screen.decode()
        screen += (output := os.read(ours, 65536))
        if b"Hugging Face?" in output:
            os.write(ours, b"n\n")
        elif b"]evise" in output:
            os.write(ours, decisions.pop(0))
    assert b"+The main risk" in screen
    assert b"tokens left" in screen
    assert "1,700" in process.communicate()[0]
    assert process.returncode == 0


def test_the_live_view_shows_verdicts_and_no_control_characters(notes, ollama):
    view = LiveView()
    ollama.default_responses["writer"] = HOSTILE
    api.run(RENT, [notes], on_event=view.handle_event)
    console = Console(file=io.StringIO())
    console.print(view.render())
    shown = console.file.getvalue()
    assert "\x1b" not in shown
    assert "✗" in shown


def test_doctor_reports_the_experts_and_says_how_to_fix_a_dead_server(cli, ollama):
    code, out, _ = cli("doctor")
    assert code == 0
    assert "available; 5 profiles; read-only" in out
    assert "Bottleneck" in out
    ollama.stop()
    code, out, _ = cli("doctor")
    assert code == 1
    assert "ollama serve" in out


def test_with_no_model_nothing_is_downloaded_unasked(cli, ollama):
    ollama.models.clear()
    code, _, err = cli("run", RENT)
    assert code == 2
    assert "ollama pull" in err
    assert not ollama.headers


def test_the_quick_commands_never_import_langgraph():
    script = "import sys; from folkmoot.cli.main import execute_command as run; run(['threads']); sys.exit('langgraph' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0


@pytest.mark.parametrize("name", ["brief.md", "brief.html", "brief.docx"])
def test_a_result_saved_among_its_sources_is_not_taken_for_one(cli, notes, ollama, name):
    ollama.default_responses["writer"] = "The rent is 850 euros a month. Pets cost 40 euros."
    cli("run", RENT, "--source", notes, "-o", notes / name)
    result = api.check("Pets cost 40 euros.", [notes])
    assert result.claims[0].verdict == "unsupported"
    assert "Folkmoot wrote" in result.warnings[0]


@pytest.mark.parametrize("flags", [[], ["--verbose"]])
def test_steps_are_logged_only_with_verbose(spawn, notes, flags):
    output, errors = spawn("run", RENT, "--source", notes, *flags).communicate()
    assert ("verify_claims took" in errors) == bool(flags)
    assert "DEBUG" not in output
