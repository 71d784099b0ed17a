"""Tables as other programs write them: CSV, TSV, JSON arrays and Arrow."""

import csv
import io
import json

import pyarrow as pa
import pytest
from reading import arrow, read

from wordgauss import WordgaussError
from wordgauss.text.readers import delimited, json_lines

CELLS = ["plain", '"Swim," said the otter', '"an open quote', 'a closing one"', 'a 5" fish', "猫"]
WRITERS = {
    "doubled": {},
    "all doubled": {"quoting": csv.QUOTE_ALL},
    "backslashes": {"quoting": csv.QUOTE_ALL, "doublequote": False, "escapechar": "\\"},
    "bare backslashes": {"quoting": csv.QUOTE_NONE, "escapechar": "\\"},
    "plain": {"quoting": csv.QUOTE_NONE, "quotechar": None},
}


def written(cells, mark, writer, order=1):
    rows = [["id", "body"], *enumerate(cells)]
    csv.writer(sink := io.StringIO(), delimiter=mark, **WRITERS[writer]).writerows(
        list(row)[::order] for row in rows
    )
    return sink.getvalue()


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("writer", WRITERS)
def test_quotes_are_read_however_they_were_written(tmp_path, writer, order):
    for cells in (CELLS, CELLS[2:4]):  # those two alone could be one cell of two lines
        assert read(tmp_path, "a.tsv", written(cells, "\t", writer, order))[0] == cells
    if writer != "plain":
        cells = [*CELLS, "two\nlines", "a\ttab", "C:\\users"]
        for name, mark in (("a.tsv", "\t"), ("a.csv", ",")):
            assert read(tmp_path, name, written(cells, mark, writer, order))[0] == cells


@pytest.mark.parametrize("writer", ["doubled", "backslashes", "plain"])
def test_the_first_quote_may_come_late(tmp_path, monkeypatch, writer):
    monkeypatch.setattr(delimited, "BATCH_CHARACTERS", 5000)
    cells = ["no quote" * 100] * 100 + CELLS
    assert read(tmp_path, "a.tsv", written(cells, "\t", writer))[0] == cells
    with pytest.raises(WordgaussError, match="line 108: 3 fields"):
        read(tmp_path, "a.tsv", written(cells, "\t", writer) + "1\t2\t3\n")


def test_an_escaped_line_break_leaves_no_letter_behind(tmp_path):
    text = 'id\tbody\n1\t"a \\"b\\"\\nc \\alpha"\n'
    assert read(tmp_path, "a.tsv", text)[0] == ['a "b" c \\alpha']


@pytest.mark.parametrize(
    ("above", "titles"),
    [("", 0), ("sep=;\n", 0), ('"sep=;"\n', 0), ("Reviews;\nMade in May, 2024\n;\n", 2)]
    + [("sep=;\nBody\n", 1), ('A "title\n', 1), ("From;the archive\n\n", 1)],
)
def test_a_header_is_found_in_any_case_below_any_title(tmp_path, above, titles):
    units, found = read(tmp_path, "a.csv", f"{above}Id; BODY\n1;one, two\n2;body\n")
    assert units == ["one, two", "body"]
    assert found.tally["title_rows"] == titles and not found.warnings


def test_a_row_of_data_is_not_taken_for_the_header_in_silence(tmp_path):
    with pytest.raises(WordgaussError, match="no column 'body'.*'id', 'review'"):
        read(tmp_path, "a.csv", "A title\nid,review\n1,one\n2,body\n3,three\n")
    warnings = read(tmp_path, "a.csv", "id,review\na,one\nb,body\nc,three\n")[1].warnings
    assert "line 3" in warnings["header"] and "--text-column" in warnings["header"]


def test_an_exact_name_wins_and_two_near_ones_are_refused(tmp_path):
    assert read(tmp_path, "a.csv", "Body,body\none,two\n")[0] == ["two"]
    assert read(tmp_path, "a.jsonl", '{"Body": "one"}\n')[0] == ["one"]
    for name, text in (("a.csv", "Body,BODY\n1,2\n"), ("a.jsonl", '{"Body": "a", "BODY": "b"}')):
        with pytest.raises(WordgaussError, match="more than one column 'body'"):
            read(tmp_path, name, text)


@pytest.mark.parametrize("size", [1, 5, 1000])
@pytest.mark.parametrize("indent", [None, 2])
def test_a_json_array_is_read_an_object_at_a_time(tmp_path, monkeypatch, size, indent):
    monkeypatch.setattr(json_lines, "READ_CHARACTERS", size)
    rows = [{"n": [-1.5e9, False, {"a": "]"}], "body": f"{cell} 🦦"} for cell in CELLS]
    array, right = json.dumps(rows, indent=indent), [row["body"] for row in rows]
    for text in (array, f"\ufeff\n {array}\n", "\n".join(json.dumps(r, indent=1) for r in rows)):
        assert read(tmp_path, "a.json", text)[0] == read(tmp_path, "a.json", text, 40)[0] == right


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[{"body": "a"},\n{"body": "b"}', "line 2: the file ends inside"),
        ('[{"body": "a"},\n{"body":\n"b', "line 3: not JSON"),
        ('[{"body": "a"} {"body": "b"}]', "expected a comma"),
        ('["a", "b"]', "expected a JSON object"),
        ('[{"body": ' + "[" * 10**5, "nested too deeply"),
        ('[{"body": [1.5]}]', "a list of float"),
        ('{\n"data": [{"body": "a"}]}', "no column 'body'.*'data'"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_json_array_is_named_with_its_cause(tmp_path, text, message):
    with pytest.raises(WordgaussError, match=message):
        read(tmp_path, "a.json", text)


@pytest.mark.parametrize("new", [pa.ipc.new_stream, pa.ipc.new_file])
def test_arrow_holds_text_tokens_or_ids(tmp_path, new):
    for column in (CELLS, pa.array(CELLS, pa.large_string()), [cell.split() for cell in CELLS]):
        assert read(tmp_path, "a.arrow", arrow({"id": range(6), "Body": column}, new))[0] == CELLS
    walks = arrow({"body": [[3, 1, 0], None]}, new)
    assert read(tmp_path, "a.bin", walks, format="arrow")[0] == ["3 1 0", None]
    with pytest.raises(WordgaussError, match="cannot read .*a.arrow"):
        read(tmp_path, "a.arrow", walks[:-30])
