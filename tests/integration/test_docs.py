"""The manual's examples work, and what it says of the code is so."""

import ast
import re
import shlex
import shutil
from pathlib import Path

import pytest
import yaml

from folkmoot.graphs.workflow import build_workflow_graph
from folkmoot.state.settings import Settings

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_lead_somewhere(page, cli, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    for line in "".join(blocks(page, "sh")).splitlines():
        if line.startswith("folkmoot "):
            code, _, err = cli(*(word for word in shlex.split(line, comments=True)[1:] if word != "--yes"))
            assert code in (0, 3, 4), err
    for code in blocks(page, "python"):
        exec(code.replace(", yes=True", ""), {"__name__": "example"})
    for target in re.findall(r"\]\(([^)#:]+)(?:#[\w-]+)?\)", page.read_text()):
        assert (page.parent / target).exists()


def test_the_documented_settings_are_the_defaults():
    directory, own, workers = map(yaml.safe_load, blocks(ROOT / "docs/configuration.md", "yaml"))
    assert Settings(**directory, **own).to_dict() == Settings().to_dict()
    assert {*directory, *own} == set(Settings.model_fields)
    assert Settings(**workers).workers


def test_the_diagram_is_drawn_from_the_graph():
    edges = build_workflow_graph(None).compile().get_graph(xray=True).edges
    lines = sorted(f"  {edge.source} {'-.->' if edge.conditional else '-->'} {edge.target}\n" for edge in edges)
    drawn = "".join(lines).replace("__start__", "start").replace("__end__", "done").replace(":", ".")
    assert blocks(ROOT / "docs/architecture.md", "mermaid") == [f"graph TD\n{drawn}"], drawn


def test_each_package_imports_only_from_rows_below_its_own():
    rows = re.findall(r"(?m)^\| (`.*?`) \|", (ROOT / "docs/architecture.md").read_text().partition("## Packages")[2])
    level = {name: number for number, row in enumerate(rows) for name in re.findall(r"\w+", row)}
    assert len(level) == 16
    for path in (path for name in level for path in (ROOT / name).rglob("*.py")):
        parts = path.relative_to(ROOT).parts
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.level == len(parts):
                assert level[(node.module or node.names[0].name).split(".")[0]] > level[parts[0]], path
