"""One index serves every set of sources, and each set sees only its own."""

import sqlite3
from contextlib import closing

import pytest

from folkmoot import api
from folkmoot.nlp.neural.registry import ModelRegistry
from folkmoot.retrieval import indexing
from folkmoot.retrieval.corpus import Corpus
from folkmoot.retrieval.index_files import get_legacy_index_path
from folkmoot.retrieval.protocols import ContextQuery
from folkmoot.state.documents import Block, Document, ParseWarning


@pytest.fixture
def index_directory(tmp_path):
    return tmp_path / ".home/indexes"


@pytest.fixture
def open_corpus(index_directory):
    corpora = []

    def open_corpus(*sources, trusted=True, pages=None):
        corpora.append(Corpus(index_directory, list(map(str, sources)), ModelRegistry(), trusted))
        corpora[-1].refresh(pages=pages)
        return corpora[-1]

    yield open_corpus
    for corpus in corpora:
        corpus.close()


def read_index_bytes(directory):
    return b"".join(path.read_bytes() for path in directory.iterdir())


def test_file_is_parsed_and_embedded_once_for_all_source_sets(fake_models, notes, write, monkeypatch):
    parsed_paths, read_documents = [], indexing.read_documents
    monkeypatch.setattr(
        indexing, "read_documents", lambda items, *rest: parsed_paths.extend(items) or read_documents(items, *rest)
    )
    other = write("other/memo.md", "The rent is due on Monday.")
    for sources in ([notes], [notes / "lease.md"], [other, notes], [other.parent]):
        assert api.check("Tenants pay rent quarterly.", sources).claims
    assert len(parsed_paths) == len(set(parsed_paths)) == 4
    assert sum("850" in text for text in fake_models.embedder.embedded_texts) == 1


def test_other_sources_change_neither_results_nor_scores(notes, write):
    expected = api.search("rent or damp", [notes])
    write("notes/.hidden.md", "Damp, damp rent.")
    api.search("rent", [write("notes-2/rent.md", "The rent is high.").parent, notes / ".hidden.md"])
    assert api.search("rent or damp", [notes]) == expected


@pytest.mark.parametrize("name", ["secrets.yaml", "settings.toml"])
def test_named_credential_file_stays_invisible_to_others(notes, write, name):
    path = write(f"notes/{name}", 'user = "walrus"\npassword = "hunter2hunter2"')
    assert api.search("walrus", [path]).passages
    for result in (api.search("walrus", [notes]), api.search("walrus", [path], trusted=False)):
        assert result.passages == []
        assert name in result.warnings[0]
    assert api.search("walrus", [path]).passages


def test_named_output_stays_invisible_in_its_directory(notes):
    path = api.export(api.run("What is the rent?", [notes]).thread_id, notes / "out.md")
    assert api.search("rent", [path]).passages
    assert str(path) not in {passage.source for passage in api.search("rent", [notes]).passages}


def test_client_never_gets_the_users_copy_of_a_page(open_corpus):
    url = "https://intranet.example/pay"
    open_corpus(url, pages={url: (b"The bonus is 900 euros.", "txt")})
    assert open_corpus(url).search_passages("bonus", 4)
    assert open_corpus(url, trusted=False).lacks_sources([url])
    assert open_corpus(url, trusted=False, pages={}).is_empty


def test_outdatedness_is_relative_to_the_sources(write):
    path = write("d/archive/fees.md", "The fee is 20 euros.")
    for source, expected in [(path.parents[1], True), (path.parent, False), (path.parents[1], True)]:
        assert api.search("fee", [source]).passages[0].outdated == expected


def test_table_query_ignores_tables_of_other_sources(write, open_corpus):
    open_corpus(write("b/orders.csv", "item,amount\nrope,100\nnet,200\n"))
    corpus = open_corpus(write("a/orders.csv", "item,amount\nrope,1\nnet,2\n"))
    (located,) = corpus.find_tables(corpus.search_passages("rope", 1))
    assert located.table.list_cells("amount") == ["1", "2"]


def test_open_corpus_survives_a_change_made_by_another(notes, write, open_corpus):
    first = open_corpus(notes)
    assert "850" in first.search_passages("rent", 1)[0].text
    open_corpus(write("notes/lease.md", "The rent is 900 euros."))
    assert "900" in first.search_passages("rent", 1)[0].text


def test_removal_erases_text_and_vectors_while_the_index_is_open(fake_models, notes, open_corpus, index_directory):
    corpus = open_corpus(notes)
    corpus.lookup_passages("moisture")
    with closing(sqlite3.connect(index_directory / "index.db")) as connection:
        query = "SELECT data FROM vectors JOIN files ON id = file_id WHERE source LIKE '%risks.md'"
        (vector,) = connection.execute(query).fetchone()
    assert vector in read_index_bytes(index_directory)
    assert api.remove_index([notes / "risks.md"]) == 1
    remaining = read_index_bytes(index_directory)
    assert (b"cellar" in remaining, vector in remaining, b"850 euros" in remaining) == (False, False, True)


@pytest.mark.parametrize("action", ["remove", "search"])
def test_index_of_an_earlier_release_is_listed_and_erased(notes, index_directory, action):
    index_directory.mkdir(parents=True)
    with closing(sqlite3.connect(get_legacy_index_path(index_directory, [str(notes)]))) as connection, connection:
        connection.execute("CREATE TABLE files AS SELECT ? AS source, 'walrus' AS text", [f"{notes}/gone.md"])
        connection.execute("CREATE TABLE roots AS SELECT ? AS source", [str(notes)])
    assert [entry.source for entry in api.list_index()] == [str(notes)]
    assert api.remove_index([notes]) if action == "remove" else api.search("rent", [notes]).passages
    assert b"walrus" not in read_index_bytes(index_directory)


def test_index_damaged_within_is_rebuilt(notes, index_directory):
    api.search("rent", [notes])
    path = index_directory / "index.db"
    with closing(sqlite3.connect(path)) as connection:
        (page,) = connection.execute("SELECT rootpage FROM sqlite_master WHERE name = 'passages'").fetchone()
        (page_size,) = connection.execute("PRAGMA page_size").fetchone()
    with path.open("r+b") as file:
        file.seek((page - 1) * page_size)
        file.write(b"\xff" * page_size)
    assert "850" in api.search("rent", [notes]).passages[0].text


def test_informational_warning_does_not_count_as_unread(write, open_corpus, monkeypatch):
    document = Document(blocks=[Block("Tides vary.", is_ocr=True)], problems=[ParseWarning("notice", "a remark")])
    monkeypatch.setattr(indexing, "read_documents", lambda *_: [document])
    corpus = open_corpus(path := write("tides.txt", ""))
    assert (corpus.refresh(), corpus.unread_count) == ([f"{path}: a remark."], 0)
    assert corpus.lookup_passages("Tides vary.")[0].is_ocr


def test_context_keeps_to_max_chars_when_a_table_is_too_large(write, open_corpus):
    corpus = open_corpus(write("stock.csv", "part,count\n" + "".join(f"bolt{i},{i}\n" for i in range(500))))
    passages = corpus.retrieve_context(ContextQuery("What is the count of bolt77?", 200))
    assert "bolt77" in [passage.cells[0].text for passage in passages if passage.cells]
    assert sum(len(passage.verbatim) for passage in passages) <= 200


def test_section_evidence_keeps_to_the_subheading_with_its_title(fake_models, open_corpus, write):
    write("d/report.md", "# Report\n\n## Fleet\n\nWe run 4 boats.\n\n## Wages\n\nFleet wages rose by 3%.\n")
    directory = write("d/minutes.md", "# Minutes\n\nThe fleet gets 2 new engines.\n").parent
    passages = open_corpus(directory).retrieve_context(ContextQuery("Fleet", 1000, topic=""))
    assert {passage.text for passage in passages} == {"We run 4 boats.", "The fleet gets 2 new engines."}
