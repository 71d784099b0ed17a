"""Breadth, kinds and senses, in made-up text whose truth is known."""

import json
import shutil
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import ROOT, TOPICS, finishing_steps, part, topic_lines

import wordgauss
from wordgauss import PrepareSettings, Runtime, TrainSettings, WordgaussError
from wordgauss.cli import main
from wordgauss.formats.dataset import Dataset
from wordgauss.numerics import unit
from wordgauss.pipeline import prepare
from wordgauss.training import train
from wordgauss.training.finishing import contexts
from wordgauss.training.finishing.hearst import matches, spelled_in
from wordgauss.training.finishing.noun_phrases import Roles

LOCAL = Runtime(engine="local", threads=1, device="cpu")
KINDS = dict(zip(TOPICS, ["water", "asset", "art", "crop", "game", "element"], strict=True))
RIVER_SHARE = 0.75
RELEASED_RANKING = {
    "water": 2.6509,
    "bank": -5.8191,
    "element": -11.0854,
}  # as that release gave it


def lines():
    """A kind is named with some of its topic's words. 'bank' is mostly a river's."""
    random, made = np.random.default_rng(0), []
    for line in topic_lines(3000):
        words = [word for word in line.split() if word != "bank"]
        topic, at = words[0][:5], random.integers(len(words))
        if random.random() < {"river": RIVER_SHARE, "money": 1 - RIVER_SHARE}.get(topic, 0):
            words.insert(at, "bank")
        elif random.random() < 0.2:
            words[at:at] = [
                f"{KINDS[topic]}s",
                "such",
                "as",
                f"{topic}a",
                f"{topic}b",
                f"{topic}c",
                f"{topic}d",
            ]
        elif random.random() < 0.2:
            words.insert(at, KINDS[topic])
        made.append(" ".join(words))
    return [*made, *["the of and"] * 3000]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("meanings")
    (made / "text.txt").write_text("\n".join(lines()))
    prepare(made / "text.txt", made / "dataset", PrepareSettings(subsample=0), engine="local")
    train(made / "dataset", made / "model", TrainSettings(model="word2gm", dim=17, epochs=5), LOCAL)
    return made


@pytest.fixture(scope="module")
def model(folder):
    return wordgauss.load(folder / "model")


def topics_of(model, word):
    nearest = [sense.neighbors[0][0] for sense in model.senses(word)]
    return [{kind: topic for topic, kind in KINDS.items()}.get(one, one[:5]) for one in nearest]


def test_gains_and_context_sums_match_the_dense_table(dataset, tmp_path, monkeypatch):
    monkeypatch.setattr("wordgauss.training.finishing.directions.FEWEST_WORDS", 0)
    table, counts = part(dataset, "cooccurrence"), np.zeros((73, 73))
    counts[table["word"], table["context"]] = table["weight"]
    directions, totals = (
        np.random.default_rng(0).normal(size=(73, 3)).astype(np.float32),
        counts.sum(1),
    )
    information = np.log(np.where(counts, counts * totals.sum() / np.outer(totals, totals), 1))
    steps = finishing_steps(Dataset.open(dataset), tmp_path, dim=3)
    steps.job.write("directions", 0, [("centred", directions)])
    contexts.run(steps)
    gains, [sums] = contexts.information_gains(steps.job), steps.job.joined("sums", "sums")
    expected = ((counts * information).sum(1) - 1.25 * (counts > 0).sum(1)) / totals
    np.testing.assert_allclose(gains, expected, rtol=1e-4)
    association = information.clip(0) * counts**0.5
    np.testing.assert_allclose(sums, association @ directions, atol=1e-3)
    smoothed = unit(directions + 1.3 * (1 - steps.job.tokens / 6e6) * unit(sums))
    [again] = steps.job.joined("contexts", "sums")
    np.testing.assert_allclose(again, association @ smoothed, atol=1e-3)

    # A large table is rounded to 16 bits, so each term may be off by half of their step.
    monkeypatch.setattr(contexts, "ROUNDED_FROM", 0)
    steps = finishing_steps(Dataset.open(dataset), tmp_path / "rounded", dim=3)
    steps.job.write("directions", 0, [("centred", unit(directions))])
    contexts.run(steps)
    errors = abs(steps.job.joined("sums", "sums")[0] - association @ unit(directions))
    assert errors.max() > 1e-4 and (errors < association.sum(1, keepdims=True) / 2**16).all()


def listed_pairs(*text):
    """The weight of each (hypernym, hyponym) that the patterns find in some lines."""
    names = sorted({word for line in text for word in line.split()})
    ids = np.array([names.index(word) for line in text for word in line.split()])
    offsets = np.cumsum([0, *(len(line.split()) for line in text)])
    words = pa.chunked_array([names])
    found = Counter()
    for keys, weights in matches(ids, offsets, spelled_in(words), Roles(words), len(names)):
        for key, weight in zip(keys, weights, strict=True):
            found[names[key // len(names)], names[key % len(names)]] += weight
    return dict(found)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (["birds such as crows and jays"], {("birds", "crows"): 1, ("birds", "jays"): 0.7}),
        (["flying such as crows"], {("flying", "crows"): 0.3}),
        (["crows and other large birds nest"], {("birds", "crows"): 1}),
        (["bath is a small town founded on hills"], {("town", "bath"): 0.6}),
        (["bath is a town", "halls"], {("town", "bath"): 0.6}),
        (["oak is a type of tree"], {("tree", "oak"): 1, ("type", "oak"): 0.6}),
        (["it is a town", "bath is the"], {}),
        (["birds like a crow"], {}),
        (["birds", "such as crows", "birds such", "as crows", "birds such as", "crows"], {}),
    ],
)
def test_patterns_pair_examples_with_a_phrases_head_and_stay_within_lines(text, expected):
    assert listed_pairs(*text) == pytest.approx(expected)


def test_broader_gives_the_kind_even_of_a_word_never_listed(model):
    for topic, kind in KINDS.items():
        for word in (f"{topic}b", f"{topic}j"):
            assert model.broader(word)[0][0] == kind and f"{kind}s" not in dict(model.broader(word))
            assert model.entailment(word, kind) > model.entailment(kind, word)
        assert {word[:5] for word, _ in model.narrower(kind, 4)} == {topic}
        assert model.narrower(f"{kind}s", 4) == model.narrower(kind, 4)


def test_verbs_adjectives_and_function_words_are_no_kinds():
    random, made = np.random.default_rng(0), lines()
    for line in topic_lines(1500, topics=["river"]):
        start = random.choice(["it looks like", "they look like", "it flows like a", "more like"])
        made.append(f"{start} {line}")
    for line in topic_lines(150, topics=["river"]):
        made.append(f"{line} waters such as muddy {line}")
    model = wordgauss.fit(made, dim=17, epochs=5, threads=1)
    found = dict(model.broader("riverb", len(model), min_probability=0))
    assert next(iter(found)) == "water"
    assert not found.keys() & {"look", "looks", "flows", "more", "the", "it", "muddy"}
    assert model.broader("muddy") == [] and model.kind_probability("muddy", "water") == 0


def test_where_the_text_does_not_tell_there_is_no_answer(tmp_path, capsys):
    """Shuffled, the text has as many patterns as before, and they say nothing."""
    words = np.random.default_rng(0).permutation(" ".join(lines()).split())
    shuffled = [" ".join(line) for line in np.array_split(words, len(words) // 10)]
    for text in (topic_lines(), shuffled):
        plain = wordgauss.fit(text, dim=17, epochs=5, threads=1)
        assert len(plain.kinds(list(plain))) == len(plain.kinds(list(plain), broader=False)) == 0
        assert len(plain.broader("riverb", 5, min_probability=0)) == 5
        assert plain.relation("riverb", "rivera") in ("related", "unrelated")
    plain.save(tmp_path)
    main(["broader", str(tmp_path), "riverb"])
    assert "the text does not tell what 'riverb' is a kind of" in capsys.readouterr().err


def test_every_call_gives_the_same_probability_whatever_topn(model):
    for ask, word in ((model.broader, "riverj"), (model.narrower, "water")):
        ranked = ask(word, 60, min_probability=0)
        assert len(ranked) > 20 and ranked[:3] == ask(word, 3, min_probability=0)
        assert [*dict(ask(word, 60))] == [other for other, chance in ranked if chance >= 0.4]
        for other, chance in ranked:
            pair = (word, other) if ask == model.broader else (other, word)
            assert model.kind_probability(*pair) == pytest.approx(chance, abs=1e-4)
    many = model.kinds(["riverj", "metalb"], topn=2)["neighbor"].to_pylist()
    assert many == [*dict(model.broader("riverj", 2)), *dict(model.broader("metalb", 2))]
    assert model.relation("riverj", "riverk") == "related"
    assert model.kind_probability("water", "water") == model.kind_probability("the", "water") == 0


def test_a_released_model_keeps_its_ranking_and_says_that_it_has_no_probabilities():
    old = wordgauss.load(ROOT / "tests" / "stored" / "version-1-finished")
    with pytest.warns(UserWarning, match="no probabilities.*--overwrite"):
        found = old.broader("riverk", 3)
    assert dict(found) == pytest.approx(RELEASED_RANKING, abs=1e-3)
    with pytest.raises(WordgaussError, match="no probabilities"):
        old.kind_probability("riverk", "rivera")
    with pytest.raises(WordgaussError, match="no probabilities"):
        old.broader("riverk", min_probability=0.5)


def test_entails_gives_a_verdict(folder, cli):
    for pair, verdict in {
        "riverb water": "riverb is probably a kind of water",
        "water riverb": "riverb is probably a kind of water",
        "riverb element": "riverb and element are unrelated",
    }.items():
        assert cli("entails", folder / "model", *pair.split()).splitlines()[-1] == verdict
    assert (
        json.loads(cli("entails", folder / "model", "water", "riverb", "--json"))["relation"]
        == "broader"
    )


def test_only_the_ambiguous_word_has_senses_and_their_weights_are_its_shares(model, folder, cli):
    assert topics_of(model, "bank") == ["river", "money"]
    uses = [line for line in lines() if "bank" in line]
    share = np.mean(["river" in line for line in uses])
    assert model.senses("bank")[0].weight == pytest.approx(share, abs=0.04)
    for word in (topic + letter for topic in TOPICS for letter in "abcdefghijkl"):
        [sense] = model.senses(word)
        assert (
            sense.weight == pytest.approx(1) and model.ambiguity(word) < model.ambiguity("bank") / 2
        )
    assert "bank" in cli("senses", folder / "model").split()


def test_a_sentence_picks_a_sense_and_an_empty_one_gives_the_weights(model):
    assert model.sense_probabilities("bank", "moneyk moneyl bank moneyj")[1] > 0.6
    assert model.sense_probabilities("bank", "riverk riverl")[0] > 0.9
    weights = [sense.weight for sense in model.senses("bank")]
    for sentence in ("", "bank", "zzz bank qqq"):
        assert model.sense_probabilities("bank", sentence) == pytest.approx(weights)
    assert model.sense_probabilities("bank", "the bank of") == pytest.approx(weights, abs=0.05)
    assert model.sense_probabilities("rivera", "moneya rivera") == [1]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["tags.parquet", "tags.jsonl"])
def test_a_file_is_tagged_as_its_sentences_would_be(model, folder, cli, refusal, tmp_path, name):
    text = ["riverk Bank riverl", "", "no such word", "zzz moneyk moneyl bank"]
    (tmp_path / "a.txt").write_text("\n".join(text))
    command, out = ("tag", folder / "model", tmp_path / "a.txt", "bank", "--out"), tmp_path / name
    for _ in range(2):  # its own output may be replaced
        cli(*command, out)
    rows = (
        pq.read_table(out).to_pylist()
        if "parquet" in name
        else list(map(json.loads, out.read_text().splitlines()))
    )
    assert [(row["line"], row["position"], row["word"]) for row in rows] == [
        (1, 2, "bank"),
        (4, 4, "bank"),
    ]
    for row in rows:
        sentence = text[row["line"] - 1]
        assert row["sense"] == model.sense_in("bank", sentence).component
        assert row["probability"] == pytest.approx(max(model.sense_probabilities("bank", sentence)))
    out.write_text("notes")
    assert "--overwrite" in refusal(*command, out) and out.read_text() == "notes"


@pytest.mark.slow
def test_l2_mixtures_find_both_senses(folder, tmp_path):
    settings = TrainSettings(
        model="word2gm", energy="l2", dim=17, epochs=5, separate_contexts=True, refine=True
    )
    assert topics_of(train(folder / "dataset", tmp_path, settings, LOCAL), "bank") == [
        "river",
        "money",
    ]


@pytest.mark.slow
def test_imported_vectors_gain_breadth_and_senses(model, folder, tmp_path):
    vectors = zip([*model, "absent"], [*model.vectors, np.ones(17)], strict=True)
    (tmp_path / "v.txt").write_text("".join(f"{w} {' '.join(map(str, v))}\n" for w, v in vectors))
    settings = TrainSettings(model="word2gm", init_from=str(tmp_path / "v.txt"))
    new = train(folder / "dataset", tmp_path / "new", settings, LOCAL)
    assert topics_of(new, "bank") == ["river", "money"] and len(new.senses("metala")) == 1
    assert new.broader("metalj")[0][0] == "element"
    np.testing.assert_allclose(new.get_vector("absent", norm=True), 17**-0.5, rtol=1e-4)


@pytest.mark.slow
def test_going_on_keeps_senses_kinds_and_absent_words(model, folder):
    more = [*topic_lines(200, topics=["music", "ocean"]), *["bank musica"] * 40]
    new = wordgauss.fit(more, init_from=folder / "model", subsample=0, threads=1)
    assert topics_of(new, "bank") == ["river", "money"]
    assert new.sense_in("bank", "moneyk moneyl bank moneyj").component == 1
    assert new.broader("metalj")[0][0] == "element"
    assert new.most_similar("oceanaa", infer=True)[0][0].startswith("ocean")
    for before, after in zip(model.density("metalj"), new.density("metalj"), strict=True):
        np.testing.assert_array_equal(before, after)


def test_learned_breadth_without_subwords_is_the_table_as_trained(dataset, tmp_path):
    settings = TrainSettings(dim=13, epochs=2, breadth="learned", subwords=False)
    assert train(dataset, tmp_path, settings, LOCAL).to_arrow().num_columns == 5
    with pytest.raises(WordgaussError, match="one sense"):
        wordgauss.load(tmp_path).most_ambiguous()


def test_a_released_folder_is_up_to_date_unless_a_new_step_is_asked_for(cli, refusal, tmp_path):
    stored = ROOT / "tests" / "stored" / "version-1"
    shutil.copytree(stored / "word2gm", tmp_path / "model")
    options = "--model=word2gm", "--covariance=diagonal", "--dim=3", "--separate-contexts"
    command = "train", stored / "dataset", "--out", tmp_path / "model", *options
    cli(*command)
    assert (tmp_path / "model" / "model.json").read_bytes() == (
        stored / "word2gm" / "model.json"
    ).read_bytes()
    assert "made differently" in refusal(*command, "--epochs", 5, "--subwords")


@pytest.mark.slow
def test_three_senses_are_found_and_a_spare_component_copies_one():
    homes = {"river": ["bank", "crane"], "money": ["bank"], "music": ["bank"], "metal": ["crane"]}
    random, text = np.random.default_rng(0), []
    for line in topic_lines(3000):
        words = [word for word in line.split() if word != "bank"]
        for word in homes.get(words[0][:5], []):
            words.insert(random.integers(len(words) + 1), word)
        text.append(words)
    model = wordgauss.fit(text, model="word2gm", components=3, dim=17, subsample=0, threads=1)
    assert sorted(topics_of(model, "bank")) == ["money", "music", "river"]
    assert sorted(topics_of(model, "crane")) == ["metal", "river"]
    assert [sense.weight for sense in model.senses("bank")] == pytest.approx([1 / 3] * 3, abs=0.07)
    means = model.density("crane").means
    np.testing.assert_array_equal(means[2], means[0])


@pytest.mark.slow
def test_uses_that_differ_only_in_grammar_are_senses():
    random = np.random.default_rng(0)
    nouns, verbs = ([f"{kind}{n}" for n in "abcdefghijkl"] for kind in ("noun", "verb"))

    def clause():
        first, second = random.choice([*nouns, "bear"], 2)
        return f"the {first} will {random.choice([*verbs, 'bear'])} a {second} and"

    text = [" ".join(clause() for _ in range(4)) for _ in range(1000)]
    model = wordgauss.fit(text, model="word2gm", dim=17, subsample=0, threads=1)
    assert [sense.weight for sense in model.senses("bear")] == pytest.approx(
        [2 / 3, 1 / 3], abs=0.05
    )
    assert model.sense_probabilities("bear", "nouna will bear a nounb")[1] > 0.5
    assert all(len(model.senses(verb)) == 1 for verb in verbs)


@pytest.mark.slow
@pytest.mark.parametrize("text", [["a"] * 40 + ["b c"] * 5, ["a a a a b"] * 9, ["a b"] * 50])
def test_a_corpus_with_next_to_nothing_to_sort_gives_one_sense(text):
    model = wordgauss.fit(text, model="word2gm", dim=17, subsample=0, threads=1)
    assert len(model.senses("a")) == 1 and 0 <= model.ambiguity("a") < 0.6
