import pytest

from folkmoot.retrieval.chunking import chunk_document
from folkmoot.retrieval.clauses import find_clause_references, find_clause_starts
from folkmoot.retrieval.index import Index, IndexedFile, PreparedFile
from folkmoot.retrieval.postings import encode_postings
from folkmoot.state.documents import Block, Cell, Document, Region, Table


def create_block(text, word):
    start = text.index(word)
    return Block(text, page=1, regions=(Region(start, start + len(word), 1, 0.1, 0.2, 0.3, 0.4),))


def test_regions_follow_their_text_through_merging_and_splitting():
    long_text = "The tide is low. " * 100 + "A seal appears."
    blocks = [create_block("Gulls circle.", "Gulls"), create_block("A crab hides.", "crab")]
    chunks = chunk_document("a.pdf", Document("Shore", [*blocks, create_block(long_text, "seal")]))
    assert len(chunks) > 1
    assert [c.block.text[r.start : r.end] for c in chunks for r in c.block.regions] == ["Gulls", "crab", "seal"]


def test_code_block_is_neither_merged_nor_split():
    code = "step = compute(step). Next\n" * 80
    chunks = chunk_document("a.md", Document("Guide", [Block("Run:"), Block(code, kind="code"), Block("Done.")]))
    assert [chunk.block.text for chunk in chunks] == ["Run:", code, "Done."]


def test_index_returns_the_structure_that_it_was_given():
    table, cells = Table(["Port"], [["Holm"], ["Vik"]], ["Holm", "Vik"], False, (1,)), (Cell("Port", "Holm"),)
    regions = (Region(0, 4, 2, 0.1, 0.2, 0.3, 0.4),)
    row = Block("Port: Holm", page=2, verbatim="Holm", kind="table_row", lead_in="Ports", cells=cells, regions=regions)
    chunks = chunk_document("/a.pdf", Document("Fares", [Block("Two rows.", "", 2, "Port", table, "table"), row]))
    index, file = Index(None), IndexedFile(0, "/a.pdf", "1", "Fares", len(chunks), "", False, False, "")
    index.put_files([PreparedFile(file, chunks, *encode_postings(file.source, chunks))])
    first_id = index.list_files(["/"])["/a.pdf"].first_passage_id
    passage = index.get_passage(first_id + 1, "/a.pdf", False).passage
    assert (passage.kind, passage.lead_in, passage.cells, passage.page) == ("table_row", "Ports", cells, 2)
    assert (index.get_table(first_id), tuple(index.get_regions(first_id + 1))) == (table, regions)
    index.close()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2.2 Delivery\n  2.3. Payment\n4) Notice", ["2.2", "2.3", "4"]),
        ("ARTICLE 7\n§ 3a Urlaub", ["7", "3a"]),
        ("2.5 million were sold\n12 boats sank, as clause 3 says", []),
    ],
)
def test_clause_starts(text, expected):
    assert [number for _, number in find_clause_starts(text)] == expected


@pytest.mark.parametrize(
    ("query", "expected"),
    [("Compare clause 2.2 with § 14.", ["2.2", "14"]), ("What is in 4.1.2?", ["4.1.2"]), ("Is it 2.2 or 2.5%?", [])],
)
def test_clause_references(query, expected):
    assert find_clause_references(query) == expected
