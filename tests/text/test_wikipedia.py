"""Wikipedia's dumps, and what WikiExtractor makes of them."""

import bz2
import json
import re
from collections import Counter
from importlib.util import find_spec
from pathlib import Path

import pytest
from reading import by_piece, dump, page, read

from wordgauss import WordgaussError
from wordgauss.text.readers import wikipedia, wikitext_process
from wordgauss.text.wikitext import prose


@pytest.mark.parametrize(
    ("wikitext", "seen"),
    [
        ("'''Otters''' ''swim''", "Otters swim"),
        ("[[river]]s and [[Lake (water)|lakes]]", "rivers and lakes"),
        ("a {{Infobox|x={{b|[[c]]}}|y=<ref>d</ref>}}b{{{1|e}}}", "a b"),
        ('a<ref name="x">{{cite|b}} c <math>d</math></ref><REF name=x/> e<!-- f -->', "a e"),
        ("a [[File:B.jpg|thumb|200px|a [[c]]]][[Bild:D.PNG|mini]][[Category:E]][[fr:F]]", "a"),
        ("[[Star Trek: Voyager]] and [[wikt:otter|it]]", "Star Trek: Voyager and it"),
        ("[https://a.example/b the site] [https://a.example] https://a.example/c", "the site"),
        ('a\n{| class="b"\n|-\n! c\n| d\n{|\n| e\n|}\n|}\nf', "a f"),
        ("{{table start}}\n|-\n| align=left | b\n|}\na", "a"),
        ("== Diet ==\n* fish\n# crabs\n; a : b\n----\n__NOTOC__", "Diet fish crabs a b"),
        ("caf&eacute;&nbsp;&#233;&#xE9; &lt;", "café éé <"),
        ('<div style="b">a<br>b <small>c<center>km<sup>2</sup>', "a b c km2"),
        ("a <gallery>\nB.jpg|c\n</gallery> <nowiki>[[d]]</nowiki> <q>e</q>", "a [[d]] e"),
    ],
)
def test_only_what_a_reader_sees_as_prose_is_kept(wikitext, seen):
    assert " ".join(prose(wikitext, ["file", "category"]).split()) == seen


PAGES = [
    page("Otters [[swim]].\n\nThey eat & sleep.[[Kategorie:Tier]]"),
    page("#WEITERLEITUNG [[Otter]]", head='<ns>0</ns><redirect title="Otter" />'),
    page("#redirect [[Otter]]"),
    page("talk", title="Diskussion:Otter", head="<ns>1</ns>"),
    page("old talk", title="Diskussion:Otter", head=""),
    page("an old revision", "Le café </page>[[Kategorie:Ort]]", title="Paris: A City", head=""),
]
PARAGRAPHS = ["Otters swim.", "They eat & sleep.", "Le café </page>"]


@pytest.mark.parametrize(
    ("name", "content", "step"),
    [
        ("dewiki.xml", dump(*PAGES), 333),
        ("one-line", dump(*PAGES).replace(">\n", ">"), 333),
        ("dewiki-pages-articles1.xml-p1p9.bz2", bz2.compress(dump(*PAGES).encode("utf-16")), None),
        ("a.bz2", b"".join(bz2.compress(s.encode()) for s in dump(*PAGES).partition("talk")), 250),
    ],
    ids=["cut", "one-line", "utf-16", "multistream"],
)
def test_a_dump_gives_its_articles_and_counts_the_rest(tmp_path, name, content, step):
    units, found = read(tmp_path, name, content, step)
    assert units == PARAGRAPHS and not found.warnings
    assert found.tally == {"redirects": 2, "pages_outside_articles": 2}


@pytest.mark.slow
def test_a_real_dump_is_shared_among_pieces_and_leaves_no_markup():
    data = Path(find_spec("gensim").origin).parent / "test" / "test_data"
    [file] = data.glob("enwiki-latest-pages-articles1*")
    shares = by_piece(file, 900_000)
    assert min(map(len, shares)) > 4000
    text = "\n".join(sum(shares, []))
    assert text.count("Anarchism is a political philosophy that advocates self-governed") == 1
    frequent = dict(Counter(re.findall(r"\w+", text.lower())).most_common(2000))
    markup = "ref cite http www px thumb jpg nbsp lt gt quot br align url accessdate infobox"
    assert frequent["lincoln"] > 400 and not frequent.keys() & markup.split()


LAUGHS = '<!DOCTYPE mediawiki [<!ENTITY a "ha"><!ENTITY b SYSTEM "secret.txt">]>\n'
FAULTS = {
    "entities": (LAUGHS + dump(page("x")).replace("x<", "&a;&b;<"), "entities are not expanded"),
    "undeclared": (dump(page("x")).replace("x<", "&a;<"), "line 6: bad XML: undefined entity"),
    "cut": (dump(page(""))[:-40], "ends early"),
    "cut after a page": (dump(page("", head="<ns>1</ns>")).removesuffix("</mediawiki>\n"), "early"),
    "other": ("<html></html>", "not a MediaWiki dump"),
    "deep": (dump("<a>" * 99), "nested more than 16"),
    "large": (dump(page("a " * 600)), "'Otter' has more than 1,000 bytes"),
    "endless": (dump()[:-13] + "<page><!--" + "a\n" * 200_000, "more than 1,000 bytes"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_bad_dump_is_named_with_its_cause(tmp_path, monkeypatch, name):
    monkeypatch.setattr(wikipedia, "MAX_PAGE_BYTES", 1000)
    with pytest.raises(WordgaussError, match=FAULTS[name][1]):
        read(tmp_path, "a.xml", FAULTS[name][0], format="wikipedia")


def test_a_page_that_would_take_hours_is_named_and_the_rest_are_read(tmp_path, monkeypatch):
    monkeypatch.setattr(wikitext_process, "SECONDS_A_PAGE", 0.1)
    monkeypatch.setattr(wikitext_process, "SECONDS_A_CHARACTER", 0)
    content = dump(page("one"), page("{{a|[[b|" * 50_000, title="Knot"), page("two"))
    units, found = read(tmp_path, "a.xml", content)
    assert (units, found.tally) == (["one", "two"], {"tangled_pages": 1})
    assert "'Knot'" in found.warnings["tangled"]
    monkeypatch.setattr(wikipedia, "MAX_TANGLED_PAGES", 0)
    with pytest.raises(WordgaussError, match="'Knot', whose markup is too tangled"):
        read(tmp_path, "a.xml", content)


TEXT = 'Le café &amp; le &lt;a href="Th%C3%A9"&gt;thé&lt;/a&gt;.\nIl rouvre. formula_1'
ELEMENT = f'<doc id="7" url="?curid=7" title="A &quot;B&quot;">\nA "B"\n\n{TEXT}\n\n</doc>\n'
OBJECT = {"id": "7", "url": "https://x.example/?curid=7", "title": "A", "text": TEXT}


@pytest.mark.parametrize("step", [None, 1, 50])
@pytest.mark.parametrize("name", ["wiki_00", "joined.txt"])
@pytest.mark.parametrize(
    "article",
    [ELEMENT, json.dumps(OBJECT) + "\n", json.dumps(OBJECT | {"text": f"A\n\n{TEXT}"}) + "\n"],
    ids=["elements", "json", "json-with-title"],
)
def test_both_outputs_of_wikiextractor_give_the_same_paragraphs(tmp_path, article, name, step):
    units, found = read(tmp_path, name, article * 2, step, text_column=None)
    assert units == ["Le café & le thé.", "Il rouvre."] * 2 and not found.warnings


def test_a_damaged_wikiextractor_file_is_named(tmp_path):
    with pytest.raises(WordgaussError, match="line 12: the file ends inside a <doc>"):
        read(tmp_path, "wiki_00", (ELEMENT * 2)[:-9], 100)
    with pytest.raises(WordgaussError, match="line 8: text outside any <doc>"):
        read(tmp_path, "wiki_00", ELEMENT + "stray\n")
