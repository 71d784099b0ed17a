"""Data as people hold it: columns by number, baskets, lists in cells, nested fields, workbooks."""

import datetime
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from reading import arrow, as_bytes, by_piece, parquet, read, workbook, zipped

from wordgauss import WordgaussError
from wordgauss.text.readers.columns import WithNumbers

TEXTS = ["the river rose all night", "an otter swam past us", "rain fell on the lake"]
BASKETS = [["whole milk", "rye bread"], ["yogurt", 'a 12" pizza', "baker's eggs, large"], ["tea"]]


def lists(tmp_path, name, content, **options):
    (tmp_path / name).write_bytes(as_bytes(content))
    [units] = by_piece(tmp_path / name, 2**40, **{"tokenizer": "none", **options})
    return units


@pytest.mark.parametrize("above", ["", "id|review\n", "Reviews of May\n\n", "0|1|2\n"])
@pytest.mark.parametrize(("name", "mark"), [("a.csv", ";"), ("a.tsv", "\t"), ("a.dat", "::")])
def test_a_column_is_named_by_number_with_or_without_a_header(tmp_path, above, name, mark):
    rows = [f"{n + 1}|{text}" for n, text in enumerate(TEXTS)]
    if above.startswith("0"):  # as pandas numbers its columns, and the names win
        rows = [f"x|{row}" for row in rows]
    content = (above + "\n".join(rows)).replace("|", mark)
    units, found = read(tmp_path, name, content, text_column=2)
    assert units == TEXTS
    assert not found.warnings


def test_a_doubtful_first_row_is_named_with_the_flag_that_settles_it(tmp_path):
    content = "ann,tea\nbob,jam\ncy,rye\n"
    units, found = read(tmp_path, "a.csv", content, text_column=2)
    assert units == ["tea", "jam", "rye"]
    assert "'ann, tea'" in found.warnings["header"] and "--header" in found.warnings["header"]
    for header, right in ((True, ["jam", "rye"]), (False, ["tea", "jam", "rye"])):
        units, found = read(tmp_path, "a.csv", content, text_column=2, header=header)
        assert (units, found.warnings) == (right, {})


def test_a_gap_in_the_first_row_does_not_make_it_a_header(tmp_path):
    content = "".join(f"{id_},{text}\n" for id_, text in zip(["NA", 2, 3], TEXTS, strict=True))
    units, found = read(tmp_path, "a.csv", content, text_column=2)
    assert units == TEXTS and "--header" in found.warnings["header"]


def test_a_comma_in_every_text_is_not_taken_for_the_mark(tmp_path):
    units, _ = read(tmp_path, "a.csv", "1;one, two\n2;three, four\n", text_column=2)
    assert units == ["one, two", "three, four"]


def test_numbers_name_the_columns_of_typed_tables_too(tmp_path):
    columns = {"id": [1, 2, 3], "review": TEXTS}
    assert read(tmp_path, "a.parquet", parquet(columns), text_column=2)[0] == TEXTS
    assert read(tmp_path, "a.arrow", arrow(columns), text_column=2)[0] == TEXTS
    with pytest.raises(WordgaussError, match="no column '3'.*'id', 'review'"):
        read(tmp_path, "a.arrow", arrow(columns), text_column=3)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'whole milk,rye bread\nyogurt,"a 12"" pizza","baker\'s eggs, large"\ntea'),
        (
            "a.csv",
            "sep=;\nwhole\u00a0milk; rye bread;\n\nyogurt;a 12\" pizza;baker's eggs, large\ntea;;",
        ),
        ("a", "whole milk\trye bread\r\nyogurt\ta 12\" pizza\tbaker's eggs, large\r\ntea\r\n"),
        ("a.xlsx", workbook(orders=BASKETS)),
    ],
    ids=["quoted", "padded", "tabs", "workbook"],
)
def test_a_basket_is_a_row_of_any_length(tmp_path, name, content):
    assert lists(tmp_path, name, content, format="baskets", text_column=None) == BASKETS


SHOPPING = [["whole milk", "rye bread"], ["tea"], ["jam", "tea", "whole milk"]]
BARRED = ["|".join(basket) for basket in SHOPPING]


@pytest.mark.parametrize(
    ("name", "content", "column"),
    [
        ("a.csv", "whole milk,rye bread,NA\ntea,NA,NA\njam,tea,whole milk\n", None),
        ("a.csv", '"whole milk,rye bread"\ntea\n"jam,tea,whole milk"\n', None),
        ("a.xlsx", workbook(orders=[[", ".join(basket)] for basket in SHOPPING]), None),
        ("a.txt", "\n\n".join(map(str, SHOPPING)), None),
        ("a.jsonl", "\n".join(map(json.dumps, SHOPPING)), None),
        ("a.json", json.dumps(SHOPPING, indent=1), None),
        ("a.csv", 'id,cart\n1,"whole milk, rye bread"\n2,tea\n3,"jam, tea, whole milk"\n', "cart"),
        ("a.csv", pd.DataFrame({"cart": SHOPPING}).to_csv(), "cart"),
        ("a.parquet", parquet({"cart": BARRED}), "cart"),
        ("a.json", json.dumps([{"cart": cell} for cell in BARRED]), "cart"),
        ("a.xlsx", workbook(notes=[["see"]], orders=[["cart"], *zip(BARRED)]), "cart"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 10 else "",
)
def test_baskets_are_read_however_they_were_saved(tmp_path, name, content, column):
    assert lists(tmp_path, name, content, format="baskets", text_column=column) == SHOPPING


def test_an_item_named_like_a_gap_stays_where_rows_are_not_padded(tmp_path):
    baskets = lists(tmp_path, "a.csv", "ZA,NA\nNA\n", format="baskets", text_column=None)
    assert baskets == [["ZA", "NA"], ["NA"]]


@pytest.mark.parametrize(
    ("name", "content", "options", "remedy"),
    [
        ("a.json", json.dumps(SHOPPING), {}, "--format baskets"),
        ("a.json", pd.DataFrame({"text": TEXTS}).to_json(), {}, "orient='records'"),
        ("a.json", json.dumps([{"cart": SHOPPING[0]}]), {"format": "baskets"}, "--text-column"),
        ("a.parquet", parquet({"cart": SHOPPING}), {"format": "baskets"}, "--text-column"),
    ],
    ids=["lists", "pandas", "objects", "parquet"],
)
def test_another_layout_is_refused_with_its_remedy(tmp_path, name, content, options, remedy):
    with pytest.raises(WordgaussError, match=remedy):
        lists(tmp_path, name, content, text_column=None, **options)


def test_baskets_of_ids_may_have_only_spaces_between(tmp_path):
    units = lists(tmp_path, "retail.dat", "3 1 2 \n40 1 \n", format="baskets", text_column=None)
    assert units == [["3", "1", "2"], ["40", "1"]]
    assert isinstance(units[0], WithNumbers)


def test_a_file_of_baskets_or_events_is_told_its_flag(tmp_path):
    baskets = "whole milk,rye bread\nyogurt,coffee,eggs\ntea,jam\n"
    with pytest.raises(WordgaussError, match="--group-by.*--format baskets"):
        read(tmp_path, "a.csv", baskets, text_column=None)
    assert "--format baskets" in read(tmp_path, "a.txt", baskets)[1].warnings["baskets"]
    for mark in ("\t", "::", " ", ","):
        ratings = "196|242|3|881250949\n186|302|3|891717742\n22|377|1|878887116\n"
        found = read(tmp_path, "u.data", ratings.replace("|", mark))[1]
        assert "--group-by" in found.warnings["a table"]


@pytest.mark.parametrize(
    "written",
    [
        str,
        json.dumps,
        lambda items: str(tuple(items)),
        lambda items: str(np.array(items)),
        lambda items: str(list(np.array(items))),
        lambda items: str([float("nan"), *items, None]),
        lambda items: f"c({json.dumps(items)[1:-1]})",
    ],
    ids=["Python", "JSON", "tuple", "NumPy", "NumPy's scalars", "gaps", "R"],
)
def test_a_list_that_was_written_into_a_cell_is_its_items(tmp_path, written):
    baskets = [*BASKETS, ["café 🦦", "a\\b", 'it\'s "so"'], ["long name " * 9, "x"], []]
    content = pd.DataFrame({"body": list(map(written, baskets))}).to_csv()
    assert lists(tmp_path, "a.csv", content) == baskets


def test_written_lists_may_hold_numbers_or_bare_words(tmp_path):
    cells = ["[1, 20]", " [ 1 20] ", "[1.0, nan, 20.0]", "[rye bread, eggs]", '{"rye bread",eggs}']
    units = lists(tmp_path, "a.tsv", "id\tbody\n" + "".join(f"1\t{cell}\n" for cell in cells))
    assert units == [["1", "20"]] * 3 + [["rye bread", "eggs"]] * 2
    assert isinstance(units[0], WithNumbers)
    assert lists(tmp_path, "a.txt", "['rye bread', 'eggs']\n") == [["rye bread", "eggs"]]


def test_brackets_in_prose_are_no_list(tmp_path):
    cells = ["[sic]", "(1)", "[1] see below", "[CLS] a b [SEP]", "{'a': 1}", "(None)", "(a, b)"]
    content = pd.DataFrame({"body": cells}).to_csv()
    assert lists(tmp_path, "a.csv", content, tokenizer="whitespace") == cells


@pytest.mark.parametrize(
    ("cell", "message"), [(np.arange(2000), "cut short"), ([["a"], ["b"]], "lists or objects")]
)
def test_a_written_list_that_cannot_be_read_is_refused(tmp_path, cell, message):
    with pytest.raises(WordgaussError, match=f"a.csv: .*{message}"):
        lists(tmp_path, "a.csv", f'body\n"{cell}"\n')


CHAT = {
    "name": "Otters",
    "messages": [
        {"type": "message", "text": "the river"},
        {"type": "message", "text": ["a ", {"type": "bold", "text": "b"}, "ig fish"]},
        {"type": "service"},
    ],
}


@pytest.mark.parametrize(
    "content",
    [json.dumps(CHAT), json.dumps(CHAT, indent=1), json.dumps(CHAT).replace("[{", "[\n{")],
    ids=["one line", "indented", "broken anywhere"],
)
def test_each_message_of_a_chat_export_is_a_line(tmp_path, content):
    right = ["the river", "a big fish", None]
    assert read(tmp_path, "result.json", content, text_column="messages.text")[0] == right
    whole_export = f'{{"chats": {{"list": [{content}, {content}]}}}}'
    path = "chats.list.Messages.text"
    assert read(tmp_path, "result.json", whole_export, 50, text_column=path)[0] == right * 2
    for column in (None, "messages", "messages.txt"):
        with pytest.raises(WordgaussError, match="--text-column with one of: .*'messages.text'"):
            read(tmp_path, "result.json", content, text_column=column)


def test_a_field_is_reached_in_every_kind_of_table(tmp_path):
    posts = [{"body": text, "likes": 1} for text in TEXTS]
    as_map = pa.array([[("body", text)] for text in TEXTS], pa.map_(pa.string(), pa.string()))
    files = [
        ("a.parquet", parquet({"post": posts})),
        ("a.parquet", parquet({"post": [posts[:2], [], posts[2:]]})),
        ("a.parquet", parquet({"post.body": TEXTS})),
        ("a.arrow", arrow({"post": as_map})),
        ("a.csv", pd.DataFrame({"post": posts}).to_csv()),
        ("a.csv", pd.DataFrame({"post": map(json.dumps, posts)}).to_csv()),
    ]
    for name, content in files:
        assert read(tmp_path, name, content, text_column="post.body")[0] == TEXTS
        with pytest.raises(WordgaussError, match="no column 'post.bodi'.*'post.body'"):
            read(tmp_path, name, content, text_column="post.bodi")


def test_a_list_of_objects_is_one_line_where_its_fields_are_items(tmp_path):
    order = json.dumps({"items": [{"name": "rye bread", "id": 7}, {"name": "eggs", "id": 9}]})
    assert lists(tmp_path, "a.jsonl", order, text_column="items.name") == [["rye bread", "eggs"]]
    ids = lists(tmp_path, "a.jsonl", order, text_column="items.id", tokenizer="unicode")
    assert ids == [["7", "9"]]


def test_a_sheet_is_read_as_its_csv_would_be(tmp_path):
    cells = [*TEXTS, 42, datetime.date(2024, 3, 7), None]
    rows = [[], [None, "Reviews"], [None, "Id", "Body"], *([None, 1, cell] for cell in cells)]
    right = [*TEXTS, "42", "2024-03-07", None]
    content = workbook(reviews=rows, empty=[])
    units, found = read(tmp_path, "a.xlsx", content)
    assert (units, found.tally) == (right, {"title_rows": 1})
    archive = zipped({"a.xlsx": content, "~$a.xlsx": b"\5owner"})
    assert read(tmp_path, "a.zip", archive)[0] == right


def test_a_column_has_the_number_that_the_sheet_shows(tmp_path):
    content = workbook(reviews=[[None, n, text] for n, text in enumerate(TEXTS)])
    assert read(tmp_path, "a.xlsx", content, text_column=3)[0] == TEXTS


def test_of_several_sheets_none_is_left_out_in_silence(tmp_path):
    may, june = ([["body"], [text]] for text in TEXTS[:2])
    units, found = read(tmp_path, "a.xlsx", workbook(Notes=[["read me"]], May=may))
    assert (units, found.tally) == (TEXTS[:1], {"other_sheets": 1})
    content = workbook(May=may, June=june)
    with pytest.raises(WordgaussError, match="several sheets; pass --sheet .*'May', 'June'"):
        read(tmp_path, "a.xlsx", content)
    for sheet, right in (("june", TEXTS[1:2]), (1, TEXTS[:1]), ("*", TEXTS[:2])):
        assert read(tmp_path, "a.xlsx", content, sheet=sheet)[0] == right
    with pytest.raises(WordgaussError, match="no sheet 'July'"):
        read(tmp_path, "a.xlsx", content, sheet="July")


@pytest.mark.parametrize(
    "content", [b"body\none\n", workbook(a=[["body"]])[:-99], zipped({"a": ""})]
)
def test_what_is_no_workbook_is_named(tmp_path, content):
    with pytest.raises(WordgaussError, match="cannot read .*a.xlsx"):
        read(tmp_path, "a.xlsx", content)


def test_members_are_picked_by_path_or_pattern(tmp_path):
    inner = zipped({"c.txt": "three"})
    archive = zipped({"x/a[1].txt": "one", "x/y/b.md": "two", "x/c.png": b"\0", "in.zip": inner})
    picks = {"*.txt": ["one", "three"], "y/*, a[1].txt": ["one", "two"], "in.zip/*": ["three"]}
    for members, right in picks.items():
        units, found = read(tmp_path, "a.zip", archive, members=members)
        assert (units, found.tally) == (right, {"unpicked_members": 4 - len(right)})
    with pytest.raises(WordgaussError, match="c.png is a binary file.*--members"):
        read(tmp_path, "a.zip", archive)
