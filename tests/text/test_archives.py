import bz2
import gzip
import tracemalloc
import zipfile

import pyarrow as pa
import pytest
from reading import PACKERS, arrow, by_piece, read, tarred, zipped

from wordgauss import WordgaussError
from wordgauss.text.readers import archives

MEMBERS = {
    "./text8": "one\ntwo",
    "a/b.csv": "id,body\n1,three\n",
    "a/empty.parquet": "",
    "../../c.jsonl.gz": gzip.compress(b'{"body": "four"}'),
    "/d.zip": zipped({"e.arrow": arrow({"body": ["five"]}, pa.ipc.new_file)}),
    "f_data.xz": PACKERS["xz"](tarred({"g.txt.bz2": bz2.compress(b"six")})),
    "cache-0123456789abcdef.arrow": arrow({"indices": [1]}),
    "__MACOSX/a/b.csv": b"\0\5",
    "a/._b.csv": b"\0\5",
}
ARCHIVES = {
    "a.zip": zipped({"a/": "", **MEMBERS}),
    "stored.ZIP": zipped(MEMBERS, zipfile.ZIP_STORED),
    "bzip2.zip": zipped(MEMBERS, zipfile.ZIP_BZIP2),
    "lzma.zip": zipped(MEMBERS, zipfile.ZIP_LZMA),
    "a.zip.gz": gzip.compress(zipped(MEMBERS)),
    "a.tar": tarred(MEMBERS),
    "a.tgz": gzip.compress(tarred(MEMBERS)),
    **{f"a.tar.{suffix}": pack(tarred(MEMBERS)) for suffix, pack in PACKERS.items()},
}


@pytest.mark.parametrize("name", ARCHIVES)
def test_each_member_is_read_by_its_own_name_and_none_is_unpacked(tmp_path, monkeypatch, name):
    (folder := tmp_path / "x" / "y").mkdir(parents=True)
    monkeypatch.chdir(folder)
    units, found = read(folder, name, ARCHIVES[name])
    assert units == ["one", "two", "three", "four", "five", "six"]
    assert found.tally == {"hidden_files": 2, "metadata_files": 1}
    assert [file.name for file in tmp_path.rglob("*") if file.is_file()] == [name]


def test_a_zip_is_shared_by_members_and_a_tar_is_read_once(tmp_path):
    members = {f"{n}.txt": f"line {n}" for n in range(40)}
    (tmp_path / "a.zip").write_bytes(zipped(members))
    shares = by_piece(tmp_path / "a.zip", 300)
    assert sum(shares, []) == list(members.values()) and max(map(len, shares)) < 10
    assert read(tmp_path, "no-suffix", tarred(members), 3000)[0] == list(members.values())


def test_format_names_the_members_and_links_are_not_followed(tmp_path):
    (tmp_path / "elsewhere.txt").write_text('{"body": "secret"}')
    archive = tarred({"a": '{"body": "one"}', "link": None})
    units, found = read(tmp_path, "a.tar", archive, format="jsonl")
    assert (units, found.tally) == (["one"], {"archive_links": 1})


TWO = tarred({"a.txt": "one", "b.txt": "two"})
STORED = zipped({"a.txt": "one"}, zipfile.ZIP_STORED)
FLAGS = STORED.index(b"PK\1\2") + 8
FAULTS = {
    "header.tar": (TWO[:1030] + b"x" + TWO[1031:], "damaged"),
    "cut-between.tar": (TWO[:1024], "ends early"),
    "cut-header.tar": (TWO[:1100], "damaged"),
    "cut.tgz": (gzip.compress(TWO)[:-4], "cannot read"),
    "name.tar": (tarred({"a" * 10**5: "one"}), "header is longer"),
    "zeros.tgz": (gzip.compress(TWO) + gzip.compress(bytes(2**20)) * 99, "bytes of padding"),
    "cut.zip": (STORED[:-30], "not a zip"),
    "bit.zip": (STORED.replace(b"one", b"onf"), "bit.zip/a.txt: Bad CRC"),
    "locked.zip": (STORED[:FLAGS] + b"\1" + STORED[FLAGS + 1 :], "a.txt: it is encrypted"),
    "image.zip": (zipped({"in/a\n.png": b"\x89PNG\0"}), r"image.zip/in/a\\n.png is a binary"),
    "rows.zip": (zipped({"a.jsonl": '{"body": "a"}\n{'}), "rows.zip/a.jsonl, line 2"),
    "deep.zip": (zipped({"b.zip": zipped({"c.tar": tarred({"d.zip": STORED})})}), "more than 3"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_bad_archive_is_named_with_its_cause(tmp_path, name):
    with pytest.raises(WordgaussError, match=FAULTS[name][1]):
        read(tmp_path, name, FAULTS[name][0])


@pytest.mark.parametrize("suffix", ["zip", "tgz"])
def test_too_many_members_or_too_much_expansion_is_refused(tmp_path, monkeypatch, suffix):
    def pack(members):
        return zipped(members) if suffix == "zip" else gzip.compress(tarred(members))

    monkeypatch.setattr(archives, "MAX_MEMBERS", 3)
    monkeypatch.setattr(archives, "FREE_BYTES", 1000)
    assert read(tmp_path, f"a.{suffix}", pack(dict.fromkeys("abc", "one")))[0] == ["one"] * 3
    with pytest.raises(WordgaussError, match="more than 3 members"):
        read(tmp_path, f"a.{suffix}", pack(dict.fromkeys("abcd", "one")))
    text = b"a" * 10**6
    for members in ({"a": text}, {"a.gz": gzip.compress(text)}, {"a.zip": zipped({"a": text})}):
        with pytest.raises(WordgaussError, match=f"a.{suffix} expands to more than 200 times"):
            read(tmp_path, f"a.{suffix}", pack(members))


def test_a_member_that_lies_about_its_size_is_not_unpacked_whole(tmp_path):
    text = bytes(40 * 10**6)  # bzip2 packs each 5 MB into a block of 32 bytes
    data = bytearray(zipped({"a.txt": text}, zipfile.ZIP_BZIP2, compresslevel=1))
    size = data.index(b"PK\1\2") + 24
    data[size : size + 4] = (100).to_bytes(4, "little")
    tracemalloc.start()
    try:
        with pytest.raises(WordgaussError, match="Bad CRC"):
            read(tmp_path, "a.zip", bytes(data))
        assert tracemalloc.get_traced_memory()[1] < len(text)
    finally:
        tracemalloc.stop()
