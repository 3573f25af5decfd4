import os
from pathlib import Path

import pytest
from fake_ollama import get_prompt

from folkmoot import api


def names(query, directory, k=4):
    return [Path(passage.source).name for passage in api.search(query, [directory], k).passages]


def test_only_current_text_is_found_after_a_delete_and_a_disguised_edit(notes):
    assert names("damp", notes) == ["risks.md"]
    (notes / "risks.md").unlink()
    before = (notes / "lease.md").stat()
    (notes / "lease.md").write_text((notes / "lease.md").read_text().replace("850", "900"))
    os.utime(notes / "lease.md", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert names("damp", notes) == []
    assert "900" in api.search("rent", [notes]).passages[0].text


def test_hidden_files_dependencies_and_links_out_are_skipped(notes, write):
    for name in ("notes/.env", "notes/.git/x.txt", "notes/node_modules/x.md", "outside/x.md"):
        outside = write(name, "The password is walrus.")
    (notes / "link.md").symlink_to(outside)
    (notes / "linked").symlink_to(outside.parent)
    assert names("walrus", notes) == []


def test_a_name_is_followed_to_a_second_hop(notes, write):
    write("notes/works.md", "The boiler contract went to Harrowgate Heating last spring.")
    write("notes/contacts.md", "Harrowgate Heating answers on 555 0199.")
    assert names("Who do I ring about the boiler contract?", notes, 2) == ["works.md", "contacts.md"]


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("会议室的租金是每月八百元。", "租金是多少"),
        ("家賃は毎月八万円です。", "家賃はいくらですか"),
        ("ค่าเช่าเดือนละแปดพันบาท", "ค่าเช่าเท่าไร"),
    ],
)
def test_languages_without_spaces_are_found(notes, write, text, query):
    write("notes/asia.txt", text)
    assert names(query, notes) == ["asia.txt"]


@pytest.mark.parametrize(
    ("old", "opening"),
    [
        ("archive/fees.md", ""),
        ("fees_v1.md", ""),
        ("fees (old).md", ""),
        ("prices.md", "This list has been superseded.\n\n"),
    ],
)
def test_the_current_version_is_preferred(write, old, opening):
    write(f"d/{old}", f"{opening}The membership fee is 20 euros, a membership fee for all.")
    directory = write("d/fees_v2.md", "This supersedes the earlier list.\n\nThe membership fee is 30 euros.").parent
    assert names("membership fee", directory) == ["fees_v2.md"]
    assert len(names("previous membership fee", directory)) == 2


def test_a_damaged_index_is_rebuilt(notes, tmp_path):
    names("rent", notes)
    (index,) = (tmp_path / ".home/indexes").glob("*.db")
    index.write_bytes(b"junk" * 2000)
    assert names("rent", notes) == ["lease.md"]


def test_query_syntax_is_only_text(notes):
    assert names('"rent" OR (heading: *', notes) == ["lease.md"]


def test_a_quoted_phrase_comes_before_its_scattered_words(write):
    write("d/a.txt", "Green. Green door, green door. Key, spare key, spare.")
    assert (
        names("spare key green door", write("d/b.txt", "The spare key to the green door hangs in the hall.").parent)[0]
        == "b.txt"
    )


@pytest.mark.parametrize(("mention", "title"), [("Harbourmaster Ida Voss", "Ida Voss"), ("Voss", "Ida Voss")])
def test_a_name_is_followed_with_a_title_added_or_a_first_name_dropped(notes, write, mention, title):
    write("notes/crane.md", f"# Crane\n\nThe crane was ordered by {mention} last spring.")
    write("notes/person.md", f"# {title}\n\nShe lives in Kiel.")
    assert "Kiel" in api.search("Who ordered the crane?", [notes]).passages[1].text


def test_an_answer_in_other_words_is_not_cut_from_its_passage(write, ollama):
    write("d/fares.md", "# Fares\n\nFares go up by 4.2% in March.")
    text = "# Workforce\n\nWe employ 86 staff. Staff turnover was 14%. Leavers went to wind farms."
    api.run("Where did the staff who left go?", [write("d/staff.md", text).parent])
    assert "wind farms" in ollama.get_requests("writer")[0]["messages"][-1]["content"]


def test_passages_have_descending_scores(cli, notes):
    passages = cli("search", "rent and deposit or damp", "--source", notes, "--json")[1]["passages"]
    assert [Path(passage["source"]).name for passage in passages] == ["lease.md", "risks.md"]
    assert passages[0]["score"] > passages[1]["score"] > 0


def test_document_named_by_an_identifier_scopes_the_search(write):
    write("d/ZPL.txt", "Keep this notice in every copy of the code.")
    write("d/QPL-2.txt", "This licence does require you to publish your source code.")
    directory = write("d/faq.txt", "Our own code is under the ZPL.").parent
    assert names("Does the licence require me to publish my source code?", directory)[0] == "QPL-2.txt"
    assert names("Does the ZPL licence require me to publish my source code?", directory) == ["ZPL.txt", "faq.txt"]


def test_year_selects_one_of_a_series_of_documents(write):
    write("d/orca_2030_10K.txt", "Revenue was 40 million.")
    directory = write("d/orca_2031_10K.txt", "Revenue was 55 million, and revenue keeps growing.").parent
    assert names("What was revenue in the 2030 10-K?", directory) == ["orca_2030_10K.txt"]


def test_common_word_in_a_file_name_excludes_nothing(notes, write):
    write("notes/mail.md", "The agent will extend the lease by a year.")
    assert "mail.md" in names("Who will extend the lease?", notes)


@pytest.mark.parametrize(
    ("name", "template"),
    [("terms.txt", "{} {}\n"), ("terms.txt", "Section {}. {}\n\n"), ("terms.md", "## {} Term\n\n{}\n\n")],
)
def test_clause_number_finds_that_clause(write, ollama, name, template):
    filler = "This clause, like clause 2.2 and clause 2, binds both parties. " * 14
    clauses = {"1.2": filler, "2.1": filler, "2.2": "Goods travel by barge.", "2.20": filler, "12.2": filler}
    path = write(name, "".join(template.format(*clause) for clause in clauses.items()))
    assert "barge" in api.search("What does clause 2.2 say?", [path]).passages[0].text
    api.run("What does clause 2.2 say?", [path])
    assert "barge" in get_prompt(ollama.get_requests("writer")[0])


def test_embeddings_find_a_passage_without_shared_terms(fake_models, notes, write):
    fake_models.embedder.synonyms = fake_models.reranker.synonyms = {"moisture": "damp", "basement": "cellar"}
    for number in range(60):
        write(f"notes/memo{number}.md", f"Memo {number} is on stationery.")
    assert names("moisture basement", notes) == ["risks.md"]
    assert names("orbit of Neptune", notes) == []


def test_question_finds_evidence_in_another_language(fake_models, notes, write):
    fake_models.multilingual_embedder.synonyms = {"hunde": "dogs", "verboten": "banned", "feuchte": "damp"}
    assert names("Are dogs banned?", notes) == []
    assert fake_models.multilingual_embedder.embedded_texts == []
    write("notes/regeln.txt", "Hunde sind verboten.")
    assert names("Are dogs banned?", notes)[0] == "regeln.txt"
    assert names("Ist die Feuchte im cellar?", notes)[0] == "risks.md"
    assert names("What is the orbit of Neptune?", notes) == []


@pytest.mark.parametrize(
    ("question", "text", "expected"),
    [
        (
            "What is the fare to Skarn?",
            "Fares in crowns:\n\n| Port | Fare |\n|-|-|\n| Holm | 12 |\n| Skarn | 30 |\n| Vik | 45 |",
            "Fares in crowns:\nPort|Fare\nHolm|12\nSkarn|30\nVik|45",
        ),
        (
            "How do I set the retry delay?",
            "Set the retry delay like this:\n\n```\nimport pier\n\nif ready:\n    pier.dock(wait_s=2 * 3)\n```",
            "```\nimport pier\n\nif ready:\n    pier.dock(wait_s=2 * 3)\n```",
        ),
        (
            "Are kayaks carried?",
            "We sail daily.\n\nThese are never carried:\n\n- fuel cans\n- kayaks\n- livestock",
            "never carried: fuel cans. kayaks. livestock.",
        ),
        (
            "Are tickets refunded?",
            "Tickets are refunded in full. That applies only before departure.\n\nWe sail daily.",
            "Tickets are refunded in full. That applies only before departure.",
        ),
    ],
    ids=["table", "code", "list", "condition"],
)
def test_writer_gets_the_whole_unit(write, ollama, model_profile, question, text, expected):
    api.run(question, [write("guide.md", f"# Guide\n\n{text}\n")], words=30)
    assert expected in get_prompt(ollama.get_requests("writer")[0]).replace(" - ", " ")
