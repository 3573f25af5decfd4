"""Input past a limit is refused by a process that has little memory and little time."""

import resource
import zipfile
from pathlib import Path

import pypdfium2
import pytest

from folkmoot.state import limits


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (400 * limits.MB,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))


def huge(name):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    with Path(name).open("wb") as file:
        file.truncate(8000 * limits.MB)


def bomb(name):
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive, archive.open("x", "w") as part:
        for _ in range(limits.UNPACKED_BYTES // limits.MB + 1):
            part.write(bytes(limits.MB))


def endless(name):
    document = pypdfium2.PdfDocument.new()
    for _ in range(limits.PAGES + 1):
        document.new_page(10, 10).close()
    document.save(name)


def nested(name):
    Path(name).write_text("[" * 100_000)


def multiplying(name):
    Path(name).write_text("a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12)))


@pytest.mark.parametrize(
    ("make", "name", "command", "cause"),
    [
        (huge, "request", "run -", "1 MB"),
        (huge, "draft.md", "check draft.md --source notes", "1 MB"),
        (huge, "notes/x.txt", "search rent --source notes", "200 MB"),
        (bomb, "notes/x.docx", "search rent --source notes", "500 MB"),
        (endless, "notes/x.pdf", "search rent --source notes", "5,000"),
        (huge, ".agents/agents/x/agent.yaml", "consult Move? --dry-run", "256 kB"),
        (nested, "folkmoot.yaml", "search rent --source notes", "32 levels"),
        (multiplying, "folkmoot.yaml", "search rent --source notes", "aliases"),
    ],
)
def test_the_refusal_names_the_limit(make, name, command, cause, notes, spawn):
    make(name)
    with Path(name).open("rb") as given:
        out, err = spawn(*command.split(), stdin=given, preexec_fn=capped).communicate()
    assert cause in err
    assert "Traceback" not in err
    assert "850" in out or not name.startswith("notes")
