"""Events a row become the lines that a plain file would hold, in the order of their keys."""

import datetime
import io
import json
import random
import zipfile
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from reading import as_bytes, parquet, workbook
from support import manifest, part

import wordgauss
from wordgauss import PrepareSettings, WordgaussError
from wordgauss.formats.dataset import NUMBERED_LINES
from wordgauss.formats.model_files import embedding_table
from wordgauss.pipeline import corpus, prepare, prepare_dataframe
from wordgauss.pipeline.stages import grouping, shuffle, tokenize

EVERY_WORD = {"min_count": 1, "subsample": 0}
BY_NAME = {"group_by": "user", "order_by": "time", "text_column": "item"}
BY_NUMBER = {"group_by": 1, "order_by": 3, "text_column": 2}


def random_events():
    """Rows of user, item and time. Many times tie, and one user has a third of all rows."""
    chance = random.Random(0)
    users = [500 if n % 3 == 0 else chance.randrange(-20, 1000, 7) for n in range(1200)]
    return [(user, f"i{chance.randrange(40)}", chance.randrange(5, 15)) for user in users]


EVENTS = random_events()
FRAME = pd.DataFrame(EVENTS, columns=["user", "item", "time"])


def lines_of(folder):
    words = part(folder, "vocab")["word"].to_pylist()
    return [[words[n] for n in line] for line in part(folder, "tokens")[0].to_pylist()]


def grouped(tmp_path, name, content, **options):
    (tmp_path / name).write_bytes(as_bytes(content))
    settings = PrepareSettings(**EVERY_WORD, **options)
    prepare(tmp_path / name, tmp_path / "out", settings, engine="local", overwrite=True)
    return lines_of(tmp_path / "out")


@pytest.fixture
def plain_shards(tmp_path, monkeypatch):
    """The shards of the same lines in a text file, with the work cut into many small tasks."""
    monkeypatch.setattr(corpus, "TASK_BYTES", 2000)
    monkeypatch.setattr(grouping, "RUN_BYTES", 8000)
    lines = {}
    for user, item, _ in sorted(EVENTS, key=lambda event: (event[0], event[2])):
        lines.setdefault(user, []).append(item)
    (tmp_path / "plain.txt").write_text("".join(" ".join(line) + "\n" for line in lines.values()))
    prepare(
        tmp_path / "plain.txt", tmp_path / "plain", PrepareSettings(**EVERY_WORD), engine="local"
    )
    shards = manifest(tmp_path / "plain")["shards"]
    assert len(shards["tokens"]) > 2
    return shards


FILES = {
    "a.csv": (FRAME.to_csv(index=False), BY_NAME),
    "u.data": (FRAME.to_csv(index=False, header=False, sep="\t"), BY_NUMBER),
    "a.jsonl": (FRAME.to_json(orient="records", lines=True), BY_NAME),
    "a.parquet": (parquet(FRAME, row_group_size=300), BY_NUMBER),
}


@pytest.mark.parametrize("name", FILES)
def test_any_table_gives_the_bytes_of_the_plain_file(tmp_path, plain_shards, name):
    content, columns = FILES[name]
    grouped(tmp_path, name, content, **columns)
    assert manifest(tmp_path / "out")["shards"] == plain_shards


def test_neither_relays_nor_small_parts_change_a_byte(tmp_path, plain_shards, monkeypatch):
    monkeypatch.setattr(shuffle, "MAX_DIRECT_PIECES", 0)
    monkeypatch.setattr(tokenize, "PART_CHARACTERS", 1200)
    prepare(
        tmp_path / "plain.txt", tmp_path / "small", PrepareSettings(**EVERY_WORD), engine="local"
    )
    grouped(tmp_path, "a.parquet", FILES["a.parquet"][0], **BY_NAME)
    assert manifest(tmp_path / "out")["shards"] == manifest(tmp_path / "small")["shards"]


def test_spark_gives_the_same_bytes_from_a_file_and_a_dataframe(spark, tmp_path, plain_shards):
    from pyspark.sql import SparkSession

    (tmp_path / "a.csv").write_text(FILES["a.csv"][0])
    settings = PrepareSettings(**EVERY_WORD, **BY_NAME)
    prepare(tmp_path / "a.csv", tmp_path / "file", settings, engine="spark", until="tokens")
    assert part(tmp_path / "file", "tokens") == part(tmp_path / "plain", "tokens")

    rows = [(user, {"item": item}, time) for user, item, time in EVENTS]
    schema = "user long, event map<string, string>, time long"
    frame = SparkSession(spark).createDataFrame(rows, schema)
    settings = PrepareSettings(**EVERY_WORD, group_by=1, order_by="time", text_column="event.item")
    prepare_dataframe(frame, tmp_path / "frame", settings)
    assert manifest(tmp_path / "frame")["shards"] == plain_shards


@pytest.mark.parametrize("as_table", [pd.DataFrame, pa.Table.from_pandas])
def test_fit_groups_a_table_in_memory(tmp_path, plain_shards, as_table):
    wordgauss.fit(as_table(FRAME), out=tmp_path, model="lsa", dim=2, **EVERY_WORD, **BY_NAME)
    assert manifest(tmp_path / "dataset")["shards"] == plain_shards


def test_fit_reaches_a_field_or_a_numbered_column_of_a_table():
    table = pd.DataFrame({"id": [1, 2], "post": [{"body": "a b c"}, {"body": "c d e"}]})
    model = wordgauss.fit(table, text_column="2.body", model="lsa", dim=2, **EVERY_WORD)
    assert set(model) == set("abcde")
    with pytest.raises(WordgaussError, match="--group-by needs a table"):
        wordgauss.fit(["a b c"], group_by=1)


def test_orders_keep_their_items_whole_and_in_the_files_order(tmp_path, cli):
    (tmp_path / "a.csv").write_text(
        "order_id,product\n10,goat cheese\n9,Tea\n10, rye\u00a0bread\n9,jam", "utf-8"
    )
    (tmp_path / "a.toml").write_text("group_by = 1\nmin_count = 1\nsubsample = 0\nengine = 'local'")
    command = "prepare", tmp_path / "a.csv", "--config", tmp_path / "a.toml", "--out"
    cli(*command, tmp_path / "whole")
    assert lines_of(tmp_path / "whole") == [["Tea", "jam"], ["goat cheese", "rye bread"]]
    cli(*command, tmp_path / "cut", "--tokenizer", "unicode")
    assert lines_of(tmp_path / "cut") == [["tea", "jam"], ["goat", "cheese", "rye", "bread"]]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("id,item\né,{0}\ne\u0301,tea\nb,{1}\nb,tea\n", {"group_by": "id"}),
        ("{0},tea\n{1},tea\n", {"format": "baskets"}),
        ("text\n\"[{0!r}, 'tea']\"\n\"[{1!r}, 'tea']\"\n", {"tokenizer": "none"}),
    ],
    ids=["events", "baskets", "lists"],
)
def test_an_item_is_one_however_its_accents_and_spaces_are_encoded(tmp_path, content, options):
    usual = "crème brûlée"
    from_a_mac = "cre\u0300me\u00a0bru\u0302le\u0301e"
    (tmp_path / "a.csv").write_text(content.format(usual, from_a_mac), "utf-8")
    settings = PrepareSettings(min_count=1, subsample=0, **options)
    dataset = prepare(tmp_path / "a.csv", tmp_path / "out", settings, engine="local")
    assert lines_of(tmp_path / "out") == [[usual, "tea"], [usual, "tea"]]

    means = {"means": np.eye(2, dtype=np.float32)[:, None]}
    model = wordgauss.Model(embedding_table(dataset.vocabulary(), means, {"tokenizer": "none"}))
    assert model.get_index(from_a_mac) == model.get_index(usual)
    np.testing.assert_array_equal(model.embed([[from_a_mac]]), [model[usual]])


def test_cells_that_hold_whole_baskets_are_told_their_flag(tmp_path, capsys):
    content = "id,cart\n1,milk|rye bread\n2,tea|jam|rye bread\n3,milk|tea\n"
    grouped(tmp_path, "a.csv", content, text_column="cart", tokenizer="none")
    assert "pass --format baskets" in capsys.readouterr().err


def test_without_the_flag_a_warning_names_it(tmp_path, capsys):
    content = "order_id,product\n" + "1,goat cheese\n1,rye bread\n2,goat cheese\n2,eggs\n"
    grouped(tmp_path, "a.csv", content, text_column="product")
    assert "pass --group-by" in capsys.readouterr().err
    grouped(tmp_path, "a.csv", "id,body\n" + "1,see you\n2,ok\n" * 3, text_column="body")
    assert "warning" not in capsys.readouterr().err


NOON = datetime.datetime(2024, 3, 7, 12)
RISING = {
    "signs": ["-10", "-9", "0", "9", "10"],
    "decimals": ["-1e3", ".5", "2", "10.25", "1,000.5"],
    "decimal commas": ["0,5", "2", "10,25", "1.000,5"],
    "past a float": [str(10**20 + n) for n in (-1, 0, 1)],
    "zones": ["2024-03-07T10:00+02:00", "2024-03-07 09:00:00.25", "2024-03-07T09:00:00.3Z"],
    "day first": ["13/1/24", "2/2/24 9:15", "2/2/24 10:00", "01.01.2025"],
    "month first": ["12/31/99 12:05 AM", "12/31/99 1:00 AM", "12/31/99 12:00\u202fPM", "1/2/00"],
    "month names": ["7-Mar-24", "1 April 2024", "Mon, 02 Dec 2024 09:00:00 GMT"],
    "month names first": ["March 7, 2024", "Apr 1st 2024 9:00 pm"],
    "Twitter's": ["Wed Oct 10 20:19:24 +0000 2018", "Mon Jan 07 09:00:00 +0000 2019"],
    "times": ["9:15", "10:00:01", "1:00 pm"],
    "text": ["B", "a", "a10", "a9", "é"],
    "typed floats": [-1.5, 0.25, 2.0, 1e22],
    "typed decimals": [Decimal("9.5"), Decimal("10.25")],
    "typed dates": [datetime.date(999, 1, 1), datetime.date(2024, 3, 7)],
    "typed zones": [NOON.replace(hour=hour, tzinfo=datetime.UTC) for hour in (9, 10)],
    "typed durations": [datetime.timedelta(hours=hours) for hours in (9, 10, 30)],
    "nanoseconds": list(pa.array([10**18 + n for n in (9, 10, 1000)], pa.timestamp("ns"))),
}


@pytest.mark.parametrize("kind", RISING)
def test_keys_and_order_sort_as_what_they_spell(tmp_path, kind):
    values = pa.array(RISING[kind])
    count = len(values)
    pairs = [(key, place) for key in range(count) for place in range(count)][::-1]
    columns = {
        "user": values.take([key for key, _ in pairs]),
        "item": [f"{key}-{place}" for key, place in pairs],
        "time": values.take([place for _, place in pairs]),
    }
    right = [[f"{key}-{place}" for place in range(count)] for key in range(count)]
    assert grouped(tmp_path, "a.parquet", parquet(columns), **BY_NAME) == right


def test_gaps_are_counted_or_come_last_and_equal_numbers_are_one_key(tmp_path, capsys):
    rows = ["7,late,", "7.0,b,2", ",lost,1", "NA,lost,1", "007,c,1", "7,,1", "7,a,1", "007,d,NA"]
    lines = grouped(tmp_path, "a.csv", "\n".join(["user,item,time", *rows]), **BY_NAME)
    assert lines == [["c", "d"], ["a", "b", "late"]]
    said = capsys.readouterr().err
    assert "2 rows without a key" in said and "1 rows without text" in said
    assert "2 item(s) have no value in --order-by time" in said


def test_ids_that_pandas_saved_as_floats_are_the_same_items(tmp_path):
    frame = pd.DataFrame({"user": [1, 1, 1], "item": [242, None, 30]})
    assert grouped(tmp_path, "a.csv", frame.to_csv(), group_by="user") == [["242", "30"]]
    assert grouped(tmp_path, "a.parquet", parquet(frame), group_by="user") == [["242", "30"]]
    codes = "user,item\n1,250.0\n1,250\n"
    assert grouped(tmp_path, "a.csv", codes, group_by="user") == [["250.0", "250"]]


def test_among_names_na_is_a_key_like_any_other(tmp_path, capsys):
    lines = grouped(tmp_path, "a.csv", "land,item\nNO,c\nNA,a\nNO,d\nNA,b\n", group_by="land")
    assert lines == [["a", "b"], ["c", "d"]]
    assert "2 row(s) have a key such as 'NA'" in capsys.readouterr().err


def test_an_order_that_is_in_doubt_is_refused_until_its_format_is_named(tmp_path):
    content = "user,item,time\n1,a,01/02/2024\n1,b,02/01/2024\n"
    with pytest.raises(WordgaussError, match="'01/02/2024', may be .*--date-format"):
        grouped(tmp_path, "a.csv", content, **BY_NAME)
    assert grouped(tmp_path, "a.csv", content, date_format="%d/%m/%Y", **BY_NAME) == [["b", "a"]]
    assert grouped(tmp_path, "a.csv", content, date_format="%m/%d/%Y", **BY_NAME) == [["a", "b"]]
    with pytest.raises(WordgaussError, match="'01/02/2024', which is not --date-format %Y"):
        grouped(tmp_path, "a.csv", content, date_format="%Y", **BY_NAME)
    with pytest.raises(WordgaussError, match="'soon' is not read as one"):
        grouped(tmp_path, "a.csv", "user,item,time\n1,a,9\n1,b,10\n1,c,soon\n", **BY_NAME)


def test_events_may_lie_in_lists_and_hold_lists(tmp_path):
    visits = [{"at": 2, "seen": ["c", "d"]}, {"at": 1, "seen": "['a', 'b']"}, {"at": 3, "seen": 7}]
    content = json.dumps({"user": {"id": 1}, "visits": visits})
    columns = {"group_by": "user.id", "order_by": "visits.at", "text_column": "visits.seen"}
    assert grouped(tmp_path, "a.json", content, **columns) == [["a", "b", "c", "d", "7"]]


def test_a_key_that_is_merged_over_rows_of_a_sheet_counts_for_each(tmp_path):
    table = [["Orders"], ["order", "item"], [2, 30], [None, 40], [1, 10], [1, 20]]
    rows = [[], *([None, *row] for row in table)]
    lines = grouped(tmp_path, "a.xlsx", workbook(merge="B4:B5", orders=rows), group_by="order")
    assert lines == [["10", "20"], ["30", "40"]]
    assert manifest(tmp_path / "out")["counts"][NUMBERED_LINES] == 2


def test_an_opendocument_sheet_is_grouped(tmp_path):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    row = f"<table:table-row>{cell}{cell}</table:table-row>"
    table = [("order", "item"), ("b", "tea"), ("a", "rye"), ("b", "milk")]
    rows = "".join(row.format(*cells) for cells in table)
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<table:table table:name="orders">{rows}</table:table>')
    lines = grouped(tmp_path, "a.ods", content.getvalue(), group_by="order")
    assert lines == [["rye"], ["tea", "milk"]]


def test_a_row_that_does_not_decode_is_refused_or_skipped(tmp_path):
    content = b"user,item\n1,a\n1,caf\xe9\n1,b\n"
    with pytest.raises(WordgaussError, match="--encoding"):
        grouped(tmp_path, "a.csv", content, group_by="user")
    assert grouped(tmp_path, "a.csv", content, group_by="user", skip_undecodable=True) == [
        ["a", "b"]
    ]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("user,item\n1,a\n", {"order_by": "user"}, "--order-by needs --group-by"),
        ("user,item\n1,a\n", {"group_by": "usr"}, "pass --group-by with one of: 'user', 'item'"),
        ("user,item\n,a\n", {"group_by": "user"}, "no row has both an item and a key"),
        ("user,item\n1,a\n", {"group_by": 1, "format": "text"}, "--group-by needs a table"),
    ],
)
def test_what_cannot_be_grouped_is_named(tmp_path, content, options, message):
    with pytest.raises(WordgaussError, match=message):
        grouped(tmp_path, "a.csv", content, **options)


def test_baskets_are_sets_of_whole_items_unless_told_otherwise(tmp_path):
    content = "Whole milk,rye bread\nyogurt,coffee,eggs\n"
    right = [["Whole milk", "rye bread"], ["yogurt", "coffee", "eggs"]]
    assert grouped(tmp_path, "a.csv", content, format="baskets") == right
    assert manifest(tmp_path / "out")["settings"]["unordered"]
    grouped(tmp_path, "a.csv", content, format="baskets", unordered=False)
    assert not manifest(tmp_path / "out")["settings"]["unordered"]
