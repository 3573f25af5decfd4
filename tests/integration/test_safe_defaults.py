"""Default settings lose no file, leak no secret, and report failures as failures."""

import os
import socket
from pathlib import Path

import pytest
from fake_ollama import get_prompt

from folkmoot import api
from folkmoot.api.policy import ClientPolicy
from folkmoot.ingestion import pool
from folkmoot.ingestion.readers import build_failed_document
from folkmoot.ingestion.versions import find_outdated_paths
from folkmoot.nlp.neural import registry
from folkmoot.state.settings import Settings

RENT = "What is the rent?"
PRIVATE_KEY = f"-----BEGIN OPENSSH PRIVATE KEY-----\nwalrus{'A' * 64}\n-----END OPENSSH PRIVATE KEY-----\n"
CREDENTIAL_FILES = {
    "id_rsa": PRIVATE_KEY,
    "credentials": "[default]\nuser = walrus",
    "credentials.json": '{"user": "walrus"}',
    "secrets.yaml": "db: walrus",
    "client_secret_123.json": '{"id": "walrus"}',
    "Chrome Passwords.csv": "site,login\nbank,walrus",
    "deploy-notes.md": f"Use this walrus key:\n\n{PRIVATE_KEY}",
    "server.pem": PRIVATE_KEY,
    "settings.toml": 'user = "walrus"\ndb_password = "hunter2hunter2"',
}


@pytest.mark.parametrize(
    "command",
    [
        ["run", RENT, "--source", "notes"],
        ["run", "shorter", "--thread", "t"],
        ["resume", "t"],
        ["export", "t"],
        ["consult", "Move?", "--source", "notes"],
    ],
)
@pytest.mark.parametrize("output_path", ["notes/lease.md", "alias.md", "notes/link.md"])
def test_output_never_replaces_a_source(cli, notes, ollama, write, command, output_path):
    Path("alias.md").symlink_to(notes / "lease.md")
    (notes / "link.md").symlink_to(write("elsewhere.md", "My only copy."))
    api.run(RENT, [notes], thread="t")
    original, request_count = Path(output_path).read_bytes(), len(ollama.chat_requests)
    assert cli(*command, "-o", output_path)[0] == 2
    assert Path(output_path).read_bytes() == original
    assert len(ollama.chat_requests) == request_count


@pytest.mark.parametrize("name", ["out.md", "out.txt", "out.html", "out.docx"])
def test_export_replaces_its_own_output_and_never_reads_it(notes, ollama, name):
    ollama.default_responses["writer"] = "The rent is 850 euros a month. Pets cost 40 euros."
    api.run(RENT, [notes], thread="t")
    for _ in range(2):
        api.export("t", notes / name)
    api.delete("t")
    result = api.check("Pets cost 40 euros.", [notes])
    assert result.claims[0].verdict == "unsupported"
    assert name in result.warnings[0]


def test_export_keeps_an_output_that_the_user_edited(notes):
    path = api.export(api.run(RENT, [notes], thread="t").thread_id, notes / "out.md")
    path.write_text(path.read_text() + "My own remarks.\n")
    with pytest.raises(api.Refused):
        api.export("t", path)


def test_redirected_standard_output_is_not_a_source(cli, notes, ollama, write):
    ollama.default_responses["writer"] = "The rent is 850 euros a month. Pets cost 40 euros."
    write("notes/answer.txt", cli("run", RENT, "--source", notes)[1])
    assert api.check("Pets cost 40 euros.", [notes]).claims[0].verdict == "unsupported"


def test_users_note_with_a_reference_list_is_a_source(notes, write):
    write("notes/mine.md", "Pets cost 40 euros. [1]\n\n## Sources\n\n1. agent.pdf, p. 2: “Pets are extra.”\n")
    assert api.search("pets cost", [notes]).passages[0].source.endswith("mine.md")


@pytest.mark.parametrize("name", CREDENTIAL_FILES)
def test_credential_file_is_indexed_only_when_the_local_user_names_it(notes, write, tmp_path, name):
    path = write(f"notes/{name}", CREDENTIAL_FILES[name])
    result = api.search("walrus private key", [notes])
    assert result.passages == []
    assert name in result.warnings[0]
    assert not any(b"walrus" in file.read_bytes() for file in (tmp_path / ".home/indexes").iterdir())
    assert api.search("walrus private key" if "key" in CREDENTIAL_FILES[name].lower() else "walrus", [path]).passages
    assert api.search("walrus private key", [path], trusted=False).passages == []


def test_client_cannot_name_a_credential_file(notes, write):
    write("notes/id_ed25519", PRIVATE_KEY)
    with pytest.raises(api.Refused, match="credential"):
        ClientPolicy(Settings(server={"roots": [notes]})).authorize_sources(["id_ed25519"])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("trade-secrets.txt", "The walrus recipe is confidential."),
        ("credentials.md", "She has walrus handling credentials."),
        ("compose.yaml", "name: walrus\npassword: ${DB_PASSWORD1}"),
        ("ssh.md", "A walrus key starts with -----BEGIN RSA PRIVATE KEY----- on its first line."),
    ],
)
def test_document_about_secrets_is_read(write, name, text):
    assert api.search("walrus", [write(f"docs/{name}", text).parent]).passages


@pytest.mark.parametrize("name", ["out.html", "out.md"])
def test_export_holds_only_cited_quotes(write, ollama, name):
    source = write("deal.md", "The rent is 850 euros a month. Our walk-away figure for the rent is 990 euros.")
    ollama.default_responses["writer"] = "The rent is 850 euros a month. Our figure for the rent is excellent."
    result = api.run(RENT, [source])
    assert "990" in get_prompt(ollama.chat_requests[0])
    assert "990" not in api.export(result.thread_id, name).read_text()


@pytest.mark.parametrize("target", ["notes", "notes/risks.md", "--all"])
def test_index_remove_erases_the_text_of_a_deleted_source(cli, notes, write, tmp_path, target):
    other = write("other/memo.md", "The key is under the mat.").parent
    for sources in ([notes], [notes, other], [other]):
        api.search("damp", sources)
    assert cli("index", "list", "--json")[1]["sources"][0] == {"source": str(notes), "file_count": 3}
    (notes / "risks.md").unlink()
    assert cli("index", "remove", target)[0] == 0
    assert not [path for path in (tmp_path / ".home").rglob("*") if path.is_file() and b"cellar" in path.read_bytes()]
    assert (str(other) in cli("index", "list")[1]) == (target != "--all")


@pytest.mark.parametrize("arguments", [["remove"], ["remove", "absent"], ["list", "notes"], ["remove", "x", "--all"]])
def test_index_refuses_bad_arguments(cli, arguments):
    assert cli("index", *arguments)[0] == 2


@pytest.mark.parametrize("reply", ["???", "{}", "# Answer", "Sources:", "[1]"])
def test_junk_reply_is_not_no_evidence(notes, ollama, reply):
    ollama.default_responses["writer"] = reply
    result = api.run(RENT, [notes])
    assert result.status == "partial"
    assert "850" in result.text


@pytest.mark.parametrize("kind", ["link", "empty", "damaged", "unsupported"])
def test_unread_sources_are_not_no_evidence(notes, write, tmp_path, kind):
    (directory := tmp_path / "docs").mkdir()
    if kind == "link":
        (directory / "lease.md").symlink_to(notes / "lease.md")
    elif kind != "empty":
        write("docs/cat.md", "The cat is grey.")
        write("docs/lease.docx" if kind == "damaged" else "docs/lease.pages", b"PK\x03\x04 torn")
    result = api.run(RENT, [directory])
    assert result.status == "partial"
    assert result.warnings or kind == "empty"


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["fees-2-year-old.md", "fees.md", "database-backup.md", "database.md", "obsolete-stock.md"], []),
        (["contract_draft_v1.md", "contract_draft_v2.md"], ["contract_draft_v1.md"]),
        (["contract_draft_v1.md", "contract_v2.md"], ["contract_draft_v1.md"]),
        (["plan v2 draft.md", "plan v2 final.md"], ["plan v2 draft.md"]),
        (["plan_v1_final.md", "plan_v2_draft.md"], []),
        (["fees_old.md", "fees_2027.md", "rota (old).md"], ["fees_old.md", "rota (old).md"]),
        (["backup/restore.md", "backup/fees.md", "fees.md"], ["backup/fees.md"]),
    ],
)
def test_outdated_files_by_name(names, expected):
    assert find_outdated_paths([f"/d/{name}" for name in names], ["/d"]) == {f"/d/{name}" for name in expected}


def test_summary_names_the_outdated_files(notes, write):
    write("notes/archive/lease.md", "The rent is 700 euros a month.")
    result = api.run("Summarise the documents", [notes])
    assert "notes/archive/lease.md" in result.text
    assert "notes/archive/lease.md" in result.warnings[0]


@pytest.mark.parametrize(
    ("sentence", "other_sentence"),
    [("The fee is 20 euros a month.", "The fee is 25 euros a month."), ("Pets are allowed.", "Pets are not allowed.")],
)
def test_check_reports_a_conflict_between_current_sources(write, sentence, other_sentence):
    write("docs/a.md", sentence)
    result = api.check(sentence, [write("docs/b.md", other_sentence).parent])
    assert (result.status, result.claims[0].verdict) == ("partial", "unsupported")
    assert other_sentence in result.text


def test_transient_read_failure_is_retried(notes, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(pool, "read_file", lambda _: build_failed_document("unreadable", "Permission denied"))
        assert api.search("rent", [notes]).passages == []
    result = api.search("rent", [notes])
    assert (len(result.passages), result.warnings) == (1, [])


def test_doctor_reports_the_cause_of_a_failed_download(spawn, monkeypatch):
    with socket.socket() as closed_port:
        closed_port.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{closed_port.getsockname()[1]}")
        process = spawn("doctor", "--yes")
        output = process.communicate()[0]
    assert process.returncode == 1
    assert "ConnectError" in next(line for line in output.splitlines() if line.startswith("FAIL  checker"))


def test_truncated_model_fails_doctor_and_leaves_claims_unchecked(cli, notes):
    (directory := registry.get_snapshot_directory(registry.NLI_MODEL)).mkdir(parents=True)
    for name, _ in registry.NLI_MODEL.file_sizes:
        (directory / name).write_text("{")
    code, output, _ = cli("doctor")
    assert code == 1
    assert "damaged" in output
    result = api.check("Monthly rent comes to 850 euros.", [notes])
    assert result.claims[0].verdict == "unchecked"
    assert "damaged" in result.warnings[0]


@pytest.mark.parametrize("command", ["run", "search", "consult"])
def test_source_path_that_is_not_utf8_is_refused(cli, command):
    Path(name := os.fsdecode(b"caf\xe9")).mkdir()
    code, _, errors = cli(command, RENT, "--source", name)
    assert code == 2
    assert "UTF-8" in errors


def test_warning_names_every_skipped_format(notes, write):
    for number in range(12):
        write(f"notes/file.x{number}", "")
    (warning,) = api.search("rent", [notes]).warnings
    assert all(f".x{number}" in warning for number in range(12))
