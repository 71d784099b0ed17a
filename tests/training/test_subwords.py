"""Means fitted to spelling, and distributions for unknown strings."""

from collections import Counter, defaultdict
from hashlib import sha256
from itertools import count
from uuid import UUID

import numpy as np
import pyarrow as pa
import pytest
from support import ROOT, finishing_steps

import wordgauss
from wordgauss import UnknownWordError, WordgaussError
from wordgauss.formats.dataset import Dataset
from wordgauss.formats.model_files import embedding_table, write_model
from wordgauss.numerics import unit
from wordgauss.storage.locations import Location
from wordgauss.subwords.affixes import Affixes, Readings, links_among
from wordgauss.subwords.ngrams import Likeness
from wordgauss.subwords.regression import are_hashes
from wordgauss.training.finishing import subwords

ENDINGS = ("", "ik", "osta", "umen")
RANDOM = np.random.default_rng(0)
STEMS = ["".join(RANDOM.choice(list("bcdfghlmnprstvaeiou"), 7)) for _ in range(96)]
TOPIC = {stem: number % 8 for number, stem in enumerate(STEMS)}
UNSEEN = [stem + "osta" for stem in STEMS[:16]]
RARE = [stem + "umen" for stem in STEMS[16:48]]


def sentences():
    random = np.random.default_rng(1)
    forms = [stem + ending for stem in STEMS for ending in ENDINGS]
    usual = [[w for w in forms if TOPIC[w[:7]] == t and w not in UNSEEN + RARE] for t in range(8)]
    lines = [list(random.choice(usual[n % 8], 8)) for n in range(2000)]
    return lines + [[word, random.choice(usual[random.integers(8)])] for word in RARE]


def fitted(lines, **options):
    return wordgauss.fit(lines, dim=13, epochs=3, min_count=1, subsample=0, threads=1, **options)


@pytest.fixture(scope="module")
def model():
    return fitted(sentences())


def on_topic(model, words, **options):
    near = {word: model.most_similar(word, topn=5, **options) for word in words}
    return np.mean(
        [TOPIC[other[:7]] == TOPIC[word[:7]] for word in near for other, _ in near[word]]
    )


def test_ngrams_match_a_count_by_hand():
    words = ["river", "rivers", "a", "", "川の流れ", "川の流", "mississippi", "missi", "sip sip"]

    def grams(word):
        marked = f"<{word}>"
        inner = [marked[at : at + n] for n in (4, 5, 6) for at in range(len(marked) - n + 1)]
        return Counter(inner + list({marked[:3], marked[-3:]} if word else ()))

    holders = sum(map(grams, words), Counter())

    def likeness(a, b):
        shared = sum(n * grams(b)[gram] / (1 + holders[gram] / 200) for gram, n in grams(a).items())
        return shared / np.sqrt(max(grams(a).total() * grams(b).total(), 1))

    padding = [chr(0x4E00 + n) for n in range(20_000)]  # so that hashes seldom collide
    measure = Likeness(words + padding)
    expected = [[likeness(a, b) for b in words] for a in [*words, "driver"]]
    for _ in range(35):  # by scans, and then by an index
        found = measure.of([*words, "driver"]).toarray()[:, : len(words)]
        np.testing.assert_allclose(found, expected, atol=1e-6)
    assert "_index" in vars(measure)


def test_the_fit_is_the_gaussian_process_solution(tmp_path):
    words, random = (
        [stem + ending for stem in STEMS for ending in ENDINGS],
        np.random.default_rng(2),
    )
    noisy = np.repeat(random.normal(size=(96, 70)), 4, 0) + random.normal(size=(384, 70))
    directions, counts = unit(noisy).astype(np.float32), random.integers(1, 500, 384)
    table = embedding_table(pa.table({"word": words, "count": counts}), {}, {})
    write_model(Location.of(tmp_path / "trained"), {"embeddings.arrow": table}, {})
    sizes = {"vocabulary": 384, "tokens": 0}
    dataset = Dataset(Location.of(tmp_path), {"id": None, "settings": {}, "counts": sizes})
    steps, found = finishing_steps(dataset, tmp_path, dim=70, refine=False), directions.copy()
    steps.job.write("directions", 0, [("centred", directions), ("counts", counts)])
    subwords.run(steps)
    solution = subwords.apply_fit(steps.job, found)
    prior = Likeness(words).of(words).toarray() + 0.6 * np.eye(384)
    expected = np.linalg.solve(prior + np.diag(25 / counts), directions)
    np.testing.assert_allclose(solution, expected, atol=3e-3)
    trusted = 0.4 + 0.6 / (1 + (counts[:, None] / 2.5) ** 2)
    np.testing.assert_allclose(
        found, directions + trusted * (prior @ expected - directions), atol=1e-2
    )


@pytest.mark.parametrize("friend", [STEMS[0][:6] + "zzz", "zz" + STEMS[0], STEMS[0] + "ik"])
def test_spelling_does_not_overrule_a_words_contexts(friend):
    """It begins or ends like a word of topic 0, and is often used in topic 1."""
    lines = [[word for word in line if word != friend] for line in sentences()]
    for line in lines[1:2000:8][:60]:
        line.insert(4, friend)
    model = fitted(lines)
    assert {TOPIC[word[:7]] for word, _ in model.most_similar(friend)} == {1}
    assert friend not in dict(model.most_similar(STEMS[0], topn=30))


def test_only_long_random_strings_pass_for_hashes():
    digests = [sha256(b"%d" % n).digest() for n in range(500)]
    assert are_hashes([d.hex() for d in digests]) and are_hashes(
        [str(UUID(bytes=d[:16])) for d in digests]
    )
    assert not are_hashes([f"https://example.org/{a}/{b}" for a in STEMS for b in STEMS[:5]])
    assert not are_hashes(STEMS)


def test_hashes_skip_the_fit_and_still_infer(monkeypatch):
    monkeypatch.setattr(subwords, "system_for", None)
    lines = [[sha256(word.encode()).hexdigest() for word in line] for line in sentences()]
    assert np.isfinite(fitted(lines).similarity(lines[0][0], "0" * 64, infer=True))


def test_only_affixes_that_keep_the_meaning_are_trusted():
    random = np.random.default_rng(3)
    meanings, unrelated = unit(random.normal(size=(2, 96, 200)))
    words = [
        *(s + "y" for s in STEMS),
        *(s + "ies" for s in STEMS[1:]),
        *("k" + s + "y" for s in STEMS[1:]),
    ]
    directions = np.concatenate([meanings, meanings[1:], unrelated[1:]]).astype(np.float32)
    affixes = Affixes(pa.array(words), Readings(words), directions.__getitem__)
    plural, prefixed = affixes.from_stems([STEMS[0] + "ies", "k" + STEMS[0] + "y"])
    assert plural @ meanings[0] == pytest.approx(1, abs=1e-3) and not prefixed.any()


def test_links_are_the_same_by_word_by_rule_and_all_at_once():
    random = np.random.default_rng(0)
    words = list({"".join(random.choice([*"abé"], random.integers(1, 12))): 0 for _ in range(600)})
    readings = Readings(words)
    numbers = defaultdict(count().__next__)
    links = readings.linked(words, numbers)
    assert len(numbers) > 100
    at_once, table = links_among(pa.array(words))
    rules = list(zip(*table.to_pydict().values(), strict=True))
    assert sorted(rules) == sorted(numbers)
    found = [[word, stem, numbers[rules[rule]]] for word, stem, rule in at_once.T.tolist()]
    assert sorted(found) == sorted(links.T.tolist())
    for rule, number in numbers.items():
        assert (
            readings.by_rule(rule, pa.array(words)).tolist()
            == links[:2, links[2] == number].tolist()
        )


def test_a_rare_word_leans_on_its_spelling(model):
    assert on_topic(model, RARE) > 0.9 > 0.5 > on_topic(fitted(sentences(), subwords=False), RARE)
    assert on_topic(model, STEMS) > 0.95


def test_spelling_that_tells_nothing_changes_nothing():
    words = sorted({word for line in sentences() for word in line})
    ids = dict(zip(words, np.random.default_rng(4).permutation(len(words)) + 10_000, strict=True))
    lines = [[str(ids[word]) for word in line] for line in sentences()]
    model, plain = fitted(lines), fitted(lines, subwords=False)
    np.testing.assert_allclose(model.vectors, plain.vectors, atol=1e-5)
    np.testing.assert_array_equal(model.infer("10001x").means, model.infer("zebra").means)


def test_unseen_forms_and_typos_are_inferred_only_on_request(model):
    assert on_topic(model, UNSEEN, infer=True) > 0.95
    for stem in STEMS[:10]:
        typo = stem[:3] + "z" + stem[4:]
        assert stem in dict(model.most_similar(typo, infer=True))
        with pytest.raises(UnknownWordError):
            model.similarity(typo, stem)


def test_the_less_is_known_of_a_string_the_broader_it_is(model):
    known, form, *unknown = map(
        model.infer, (STEMS[0], UNSEEN[0], "qqqq", "", "\ud800", "x" * 10**5)
    )
    np.testing.assert_array_equal(known.means, model.density(STEMS[0]).means)
    for density in unknown:
        assert known.covariances < form.covariances < density.covariances
        assert np.isfinite(density.means).all()


def test_every_way_to_infer_agrees(model, cli, tmp_path):
    word, other = UNSEEN[0], STEMS[8]
    model.save(tmp_path / "model")
    direction = unit(model.infer(word).means[0])
    cosine = direction @ model.get_vector(other, norm=True)
    assert model.similarity(word, other, infer=True) == pytest.approx(cosine)
    nearest = dict(model.most_similar(word, topn=3, infer=True))
    assert model.neighbors([word, other], 3, infer=True)["neighbor"].to_pylist()[:3] == list(
        nearest
    )
    printed = cli(
        "neighbors", tmp_path / "model" / "embeddings.arrow", word, "--infer", "--topn", 3
    )
    assert printed.split()[::2] == list(nearest)
    [(best, energy)] = model.most_similar(word, topn=1, metric="kl", infer=True)
    assert energy == pytest.approx(
        wordgauss.energies.negative_kl(model.infer(word), model.density(best)), rel=1e-4
    )
    both = (direction + model.get_vector(other, norm=True)) / 2
    np.testing.assert_allclose(model.embed([[word, other]], infer=True), [both], atol=1e-5)
    np.testing.assert_allclose(
        model.embed([[word, other]]), [model.get_vector(other, norm=True)], atol=1e-6
    )
    rows = [
        f"{a}\t{b}\t{model.similarity(a, b, infer=True)}\n" for a in UNSEEN[:5] for b in STEMS[:4]
    ]
    (tmp_path / "list.tsv").write_text("".join(rows))
    figures = wordgauss.evaluate(model, tmp_path / "list.tsv", infer=True)
    assert (figures["coverage"], figures["spearman"]) == pytest.approx((100, 100))


def test_a_model_stored_without_subwords_says_so(refusal):
    old = ROOT / "tests" / "stored" / "version-1" / "word2gm"
    assert "no subwords" in refusal("neighbors", old, "catt", "--infer")
    with pytest.raises(WordgaussError, match="no subwords"):
        wordgauss.load(old).infer("catt")


@pytest.mark.parametrize(
    "options",
    [
        {"dim": 1, "kernel": "torch"},
        {"dim": 4, "covariance": "full", "model": "word2gm"},
        {"dim": 16, "energy": "kl", "covariance": "diagonal"},
        {"dim": 13, "breadth": "learned"},
    ],
    ids=str,
)
def test_two_words_train_and_infer_in_any_shape(options):
    model = wordgauss.fit(["a b"] * 3, min_count=1, epochs=1, **options)
    assert [part.shape for part in model.infer("ab")] == [part.shape for part in model.density("a")]
    assert np.isfinite(model.similarity("a", "ab", infer=True))


def test_several_words_get_their_average_and_a_hint_without_infer():
    model = fitted([" ".join(line) for line in sentences()])
    phrase, centre = f"{STEMS[0].upper()} {STEMS[1]}", model.get_normed_vectors().mean(0)
    parts = unit(unit(model[STEMS[:2]]) - centre)
    np.testing.assert_allclose(
        unit(model.infer(phrase).means[0]), unit(centre + parts.mean(0)), atol=1e-5
    )
    with pytest.raises(UnknownWordError, match="several words.*--phrases"):
        model.density(phrase)
