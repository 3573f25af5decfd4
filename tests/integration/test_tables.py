import pytest
from hypothesis import given
from hypothesis import strategies as st

from folkmoot import api
from folkmoot.retrieval.tables.answer import LocatedTable, answer_table_queries, parse_table_question
from folkmoot.retrieval.tables.typed_table import TypedTable
from folkmoot.state.documents import Table
from folkmoot.state.evidence import Passage
from folkmoot.state.stop import StopCode

ORDERS = """order,supplier,region,status,crates,amount
101,Ash Ltd,North,paid,8,"$1,200.50"
102,Birch & Co.,South,open,7,$300.00
103,Ash Ltd,North,Open,37,$90.25
104,Dunn,North West,open,35,"$2,000.00"
105,Elm,South,paid,2,$15.00
106,Dunn,North,paid,2,$400.00
"""


@pytest.fixture
def orders(write):
    return write("d/orders.csv", ORDERS)


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("How many orders are there?", "number of rows is 6,"),
        ("How many orders are open?", "number of rows is 3,"),
        ("How many open orders are in the North?", "number of rows is 1,"),
        ("How many orders are in the North West?", "number of rows is 1,"),
        ("How many orders have more than 7 crates?", "number of rows is 3,"),
        ("How many suppliers are there?", "number of different values of supplier is 4,"),
        ("How many crates are open?", " is 79,"),
        ("What is the total amount?", " is $4,005.75,"),
        ("What is the total amount for Ash Ltd?", " is $1,290.75,"),
        ("What is the average amount in the South?", " is $157.50,"),
        ("Which supplier has the highest amount?", "supplier with the highest amount ($2,000.00) is Dunn,"),
        ("Which supplier has the most crates?", "supplier with the highest total of crates (45) is Ash Ltd,"),
        ("Which order has the fewest crates?", " is 105 and 106,"),
        ("Which region has the most orders?", "region with the highest number of rows (3) is North,"),
        ("Which suppliers are in the South?", " is Birch & Co. and Elm,"),
    ],
)
def test_code_answers_from_every_row(orders, question, answer):
    result = api.run(question, [orders])
    assert (result.status, result.usage.calls) == ("complete", 0), result.text
    assert answer in result.claims[0].text
    assert "orders.csv" in result.claims[0].calculation
    assert result.references[0].quote in ORDERS


@pytest.mark.parametrize(
    "question",
    [
        "How many orders are not open?",
        "How many crates are not from Elm?",
        "How many orders are in the North or the South?",
        "How many orders were open before March?",
        "What is the total amount for each region?",
        "What is the total amount by region?",
        "Which order has the second highest amount?",
        "What is the median amount?",
        "Which suppliers have not paid?",
        "How many orders have an amount over €500?",
    ],
)
def test_a_question_that_code_cannot_follow_is_never_complete(orders, question):
    result = api.run(question, [orders])
    assert StopCode.TABLE_CAVEAT in result.stop_codes, result.text


@pytest.mark.parametrize(
    ("rows", "question", "reason"),
    [
        ("Ann,Sales,5\nBo,Sales,n/a\nCy,IT,7", "What is the total pay?", "“pay” has text"),
        ("Ann,Sales,5\nBo,Sales,6\n,,11", "What is the total pay?", "unlabelled totals"),
        ("Ann,Sales,5\nBo,Sales,6\nCy,IT,7\nEveryone,,18", "Who has the highest pay?", "may be a total"),
        ("Ann,Sales,5\nBo,Sales,6\nSee the payroll", "How many names are there?", "notes"),
        ("Ann,Sales,5\nBo,Sales,6", "Which name is the largest?", "which column"),
        ("Ann,Sales,5\nBo,IT,6", "Which team lost the most pay?", "could not be worked out"),
        ("Ann,Sales,5\nBo,,6\nCy,IT,7\nDi,Sales,1", "What is the total pay in Sales?", "nothing under “team”"),
        ("Ann,Sales,5\nBo,Sales,6\nCy,IT,7", "How many women are in Sales?", "“women”"),
    ],
)
def test_what_could_make_a_result_wrong_is_named(write, rows, question, reason):
    result = api.run(question, [write("staff.csv", f"name,team,pay\n{rows}")])
    assert result.status == "partial"
    assert reason in result.stop_reason


@pytest.mark.parametrize(
    ("question", "line"),
    [
        ("How many crates came from Elm?", "105|Elm|South|paid|2|$15.00"),
        ("What is the amount for Birch?", "102|Birch & Co.|South|open|7|$300.00"),
    ],
)
def test_one_row_is_left_to_the_writer(orders, ollama, question, line):
    cells = zip(ORDERS.split()[0].split(","), line.split("|"), strict=True)
    ollama.default_responses["writer"] = "; ".join(map(": ".join, cells)) + "."
    result = api.run(question, [orders])
    assert line in ollama.get_requests("writer")[0]["messages"][-1]["content"]
    assert result.status == "complete"


def test_the_biggest_is_given_by_each_column_of_numbers(orders):
    result = api.run("What is the biggest order?", [orders])
    assert result.status == "partial"
    assert "order with the highest crates (37) is 103," in result.text
    assert " is 104," in result.text


@pytest.mark.parametrize(
    "question", ["How many are paid?", "How many bills have a discount?", "What is the total cost?"]
)
def test_a_column_that_is_no_plain_measure_is_not_taken_for_one(write, question):
    bills = write("bills.csv", "bill,paid,discount,unit cost\nA1,yes,0,4\nA2,no,5,6\nA3,yes,7,9")
    assert api.run(question, [bills]).status == "partial"


def test_a_value_counts_however_it_was_typed(write):
    jobs = write("jobs.csv", "job,status\nA1,open\nA2,Open.\nA3, ｏｐｅｎ\nA4,reopened")
    assert " is 3," in api.run("How many jobs are open?", [jobs]).text


def test_another_column_never_stands_in_for_a_spoiled_one(orders):
    orders.write_text(ORDERS.replace("$15.00", "#REF!"))
    result = api.run("Which order has the highest amount?", [orders])
    assert "“amount” has text" in result.stop_reason
    assert "highest value" not in result.text


@pytest.mark.parametrize("form", ["{}.2E+11", "({}.50)", "{}.50-"])
def test_nor_for_one_whose_numbers_cannot_be_read(write, form):
    bills = write("bills.csv", "bill,crates,amount\n" + "\n".join(f"A{n},{n},{form.format(n)}" for n in (2, 5, 6)))
    result = api.run("What is the total amount?", [bills])
    assert result.status == "partial"
    assert "total of crates" not in result.text


def test_the_cheapest_is_by_price(write):
    menu = write("menu.csv", "Dish;Grams;Price\nSoup;300;6,50 €\nBun;400;3,75 €\nTea;9;12,00 €")
    assert "Dish with the lowest Price (3,75 €) is Bun," in api.run("Which dish is the cheapest?", [menu]).text


def test_a_figure_that_the_prose_states_needs_no_query(orders, write, ollama):
    ollama.default_responses["writer"] = said = "Last winter 12 orders arrived damaged."
    write("d/notes.md", said)
    assert api.run("How many orders arrived damaged?", [orders.parent]).status == "complete"


def test_a_table_that_goes_on_in_another_file_is_not_passed_over(orders, write):
    write("d/later.csv", ORDERS.replace("$15.00", "$16.00"))
    write("d/archive/earlier.csv", ORDERS)
    result = api.run("What is the total amount?", [orders.parent])
    assert result.status == "partial"
    assert "more than one table" in result.stop_reason
    assert "$4,005.75" in result.text
    assert "$4,006.75" in result.text
    assert len(result.claims) == 2
    assert api.run("What is the total amount in later.csv?", [orders.parent]).status == "complete"


def test_a_follow_up_and_each_of_two_questions_are_worked_out(orders, ollama):
    first = api.run("How many orders are open? What is the total of crates?", [orders])
    second = api.run("How many orders are in the South?", thread=first.thread_id)
    assert (first.status, second.status, ollama.get_requests("writer")) == ("complete", "complete", [])
    assert "number of rows is 3," in first.text
    assert " is 91," in first.text
    assert "number of rows is 2," in second.text


@given(st.lists(st.tuples(st.sampled_from(["Red", "Dark Red", "Blue"]), st.integers(-99, 99)), min_size=1))
def test_a_total_is_that_of_just_the_rows_asked_for(pairs):
    rows = [[f"n{n}", team, str(score)] for n, (team, score) in enumerate([("Red", 7), ("Red", 1), *pairs])]
    head, table = Passage(source="t.csv", text=""), Table(["name", "team", "score"], rows, [], False)
    question = "What is the total score of the red team?"
    ((located, reading),) = parse_table_question(question, [LocatedTable(head, TypedTable(table))])
    found, caveat = answer_table_queries(question, [(located, query) for query in reading.build_queries()])
    assert f" is {8 + sum(score for team, score in pairs if team == 'Red')}, in " in found[0].text
    assert not caveat or pairs[-1][1] == 8 + sum(score for _, score in pairs[:-1])


def test_a_changed_table_is_worked_out_again_for_a_follow_up(orders, ollama):
    first = api.run("What is the total amount?", [orders])
    orders.write_text(ORDERS + "107,Elm,South,paid,1,$10.00\n")
    ollama.default_responses["writer"] = first.claims[0].text
    result = api.run("Make it simpler", thread=first.thread_id)
    assert not any("4,005.75" in claim.text and claim.verdict == "supported" for claim in result.claims)
    assert "$4,015.75" in result.text


def test_subtotal_rows_stay_out(write):
    staff = write("staff.csv", "name,team,pay\nAnn,Sales,5\nBo,Sales,6\nSubtotal,,11\nCy,IT,7")
    assert " is 18," in api.run("What is the total pay?", [staff]).text


WEATHER = """date,weather,rain,wind
2013-12-30,snow,1.5,4.0
2014-01-02,rain,10.25,3.0
2014-03-05,snow,0.1,5.5
2014-03-09,sun,0.2,1.0
2015-01-01,rain,7,2.0
"""


@pytest.mark.parametrize(
    ("question", "query", "expected"),
    [
        ("Total rain in 2014?", {"op": "sum", "get": "rain", "where": ["date = 2014"]}, " is 10.55,"),
        ("Total rain in March?", {"op": "sum", "get": "rain", "where": ["date = March"]}, " is 0.30,"),
        ("How many days before March 2014?", {"op": "count", "where": ["date < March 2014"]}, " is 2,"),
        ("How many days were not snow?", {"op": "count", "where": ["weather != snow"]}, " is 3,"),
        ("How many were snow or sun?", {"op": "count", "where": ["weather = snow", "weather = sun"]}, " is 3,"),
        ("How many had wind between 2 and 4?", {"op": "count", "where": ["wind >= 2", "wind <= 4"]}, " is 3,"),
        ("The windiest date?", {"op": "highest", "get": "date", "by": "wind"}, " is 2014-03-05,"),
        (
            "Which weather is listed after sun?",
            {"op": "next", "get": "weather", "where": ["weather = sun"]},
            " is rain,",
        ),
        (
            "What is the average wind per weather?",
            {"op": "average_each", "get": "weather", "by": "wind"},
            " is snow 4.75; rain 2.50; sun 1.00,",
        ),
        (
            "What is the difference in wind between 2013 and 2015?",
            {"op": "difference", "get": "wind", "where": ["date = 2013", "date = 2015"]},
            " is 2.0,",
        ),
    ],
)
def test_the_models_query_runs_over_all_rows(write, ollama, question, query, expected):
    ollama.queue_responses("table_query", {"get": "date", "where": []} | query)
    result = api.run(question, [write("weather.csv", WEATHER)])
    assert expected in result.text, result.text
    assert (result.status, result.usage.calls) == ("complete", 1), result.stop_reason


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        ({"op": "sum", "get": "rain", "where": []}, "does not use “2014”"),
        ({"op": "sum", "get": "rain; DROP TABLE records", "where": []}, "could not be worked out"),
        ({"op": "sum", "get": "rain", "where": ["date = 1999"]}, "could not be worked out"),
    ],
)
def test_a_query_that_does_not_fit_the_question_is_partial(write, ollama, query, reason):
    ollama.queue_responses("table_query", query)
    result = api.run("Total rain in 2014?", [write("weather.csv", WEATHER)])
    assert result.status == "partial"
    assert reason in result.stop_reason


def test_a_query_that_only_repeats_its_filter_is_doubted(write, ollama):
    ollama.queue_responses("table_query", {"op": "list", "get": "weather", "where": ["weather = sun"]})
    result = api.run("Which weather is listed after sun?", [write("weather.csv", WEATHER)])
    assert "the value that it filters by" in result.stop_reason


def test_an_ordinal_that_the_query_does_not_use_is_doubted(orders, ollama):
    ollama.queue_responses("table_query", {"op": "highest", "get": "supplier", "by": "crates", "where": []})
    assert "“second”" in api.run("Which supplier has the second highest crates?", [orders]).stop_reason


def test_a_ranking_of_the_records_in_a_document_is_a_query(write, ollama):
    source = write("a.md", "| Round | Lead investor |\n|-|-|\n| Seed | Alder Fund |\n| Series A | Birch Capital |\n")
    ollama.queue_responses("table_query", {"op": "last", "get": "Lead investor", "where": []})
    assert " is Birch Capital," in api.run("Who led the last round?", [source]).text


def test_a_cell_that_the_question_itself_names_is_not_its_answer(write):
    seasons = write("seasons.csv", "Year,Result\n1990,Champion\n1991,Relegated\n1992,Champion\n")
    assert not api.run("What was the result number for 1991 relegated?", [seasons]).text.startswith("Relegated (")


def test_a_query_on_one_of_two_columns_that_fit_is_partial(write, ollama):
    boats = write("boats.csv", "boat,first owner,second owner\nA1,Ash,Elm\nA2,Ash,Oak\nA3,Fir,Oak\n")
    ollama.queue_responses("table_query", {"op": "most_common", "get": "second owner", "where": []})
    assert "“first owner” fits" in api.run("Which owner appears most often?", [boats]).stop_reason
