"""--init-from: what an update keeps, and what it learns."""

import numpy as np
import pytest
from support import ROOT, TOPICS, topic_lines, topic_purity

import wordgauss
from wordgauss.numerics import unit
from wordgauss.training.models.gaussian.defaults import epochs_for, update_epochs_for

OPTIONS = {"subsample": 0, "threads": 1}
STORED = ROOT / "tests" / "stored"


def saved(folder, lines, **options):
    wordgauss.fit(lines, **OPTIONS | options).save(folder)
    return folder


@pytest.fixture(scope="module")
def yesterday(tmp_path_factory):
    return saved(tmp_path_factory.mktemp("yesterday"), topic_lines(2000), dim=13, epochs=5)


@pytest.fixture(scope="module")
def mixture(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mixture")
    return saved(folder, topic_lines(3000), model="word2gm", dim=17, epochs=5)


def updated(start, lines, **options):
    return wordgauss.fit(lines, init_from=start, **OPTIONS | options)


def cosines(old, new, words):
    return np.vecdot(unit(old[words]), unit(new[words]))


def with_word(word, topic, count):
    lines = topic_lines(count, seed=5, topics=[topic])
    return [line.replace("bank", "").replace(" ", f" {word} ", 1) for line in lines]


def test_a_few_lines_place_a_new_word_and_leave_the_rest(yesterday, capsys):
    before = (yesterday / "embeddings.arrow").read_bytes()
    old, new = wordgauss.load(yesterday), updated(yesterday, with_word("zither", "music", 20))
    assert {word[:5] for word, _ in new.most_similar("zither", topn=5)} == {"music"}
    assert cosines(old, new, list(old)).min() > 0.995
    assert new.similarity_error("zither", "plantb") > new.similarity_error("musica", "plantb")
    assert new.record["update"]["commonest_added"] == ["zither"]
    assert "added 1 word(s), such as 'zither'" in capsys.readouterr().err
    assert (yesterday / "embeddings.arrow").read_bytes() == before


def test_each_passage_has_one_vote_however_often_it_holds_the_word(yesterday):
    long_lines = [" zither ".join(topic_lines(12, seed=n, topics=["sport"])) for n in range(4)]
    new = updated(yesterday, with_word("zither", "music", 16) + long_lines)
    assert {word[:5] for word, _ in new.most_similar("zither", topn=5)} == {"music"}


def test_an_update_trains_as_long_as_its_share_of_the_text_warrants():
    quarter, most = (update_epochs_for(new, 20_000_000 - new) for new in (5_000_000, 19_000_000))
    assert (quarter, most) == (2, epochs_for(20_000_000))


def test_a_word_moves_as_far_as_its_new_uses_outweigh_its_old(yesterday):
    old = wordgauss.load(yesterday)
    seen = old.vocabulary.counts[old.get_index("metall")]
    models = [updated(yesterday, with_word("metall", "sport", n)) for n in (5, seen, 8 * seen)]
    nearness = [model.similarity("metall", "sporta") for model in models]
    assert nearness == sorted(nearness)
    assert [model.most_similar("metall")[0][0][:5] for model in models[::2]] == ["metal", "sport"]
    assert next(iter(models[2].record["update"]["moved_most"])) == "metall"


def test_one_line_many_times_is_one_line(yesterday):
    new = updated(yesterday, ["sporta sportb metall sportc"] * 2000)
    assert new.most_similar("metall")[0][0].startswith("metal")


def test_a_chain_of_updates_keeps_the_space_and_grows_surer(yesterday, tmp_path):
    start = yesterday
    errors = []
    for day in range(4):
        lines = topic_lines(500, seed=day + 1) + with_word("zither", "music", 24)[day::4]
        start = saved(tmp_path / str(day), lines, init_from=start)
        errors.append(wordgauss.load(start).similarity_error("zither", "sportl"))
    old, new = wordgauss.load(yesterday), wordgauss.load(start)
    assert topic_purity(new) > 0.95 and cosines(old, new, list(old)).min() > 0.95
    assert (np.diff(errors) < 0).all()
    assert not any(wordgauss.changes(old, new, explained=0)["changed"].to_pylist())


def test_the_same_text_twice_is_not_counted_silently(yesterday, capsys):
    updated(yesterday, topic_lines(2000))
    assert "count twice" in capsys.readouterr().err


def test_old_text_inside_a_larger_one_is_noticed_down_the_chain(yesterday, tmp_path, capsys):
    monday = saved(tmp_path, with_word("zither", "music", 20), init_from=yesterday)
    assert "count twice" not in capsys.readouterr().err
    grown = updated(monday, topic_lines(300, seed=1) + topic_lines(2000)[::-1])
    assert grown.record["update"]["repeated_texts"] == 1
    assert "holds 1 text(s) that the earlier model had counted" in capsys.readouterr().err


def test_senses_keep_their_numbers_and_a_new_one_comes_last(mixture):
    def topics(model):
        senses = sorted(model.senses("bank"), key=lambda sense: sense.component)
        return [sense.neighbors[0][0][:5] for sense in senses]

    before = topics(wordgauss.load(mixture))
    assert sorted(before) == ["money", "river"]
    more_of_the_second = updated(mixture, with_word("bank", before[1], 900))
    assert topics(more_of_the_second) == before
    assert more_of_the_second.senses("bank")[0].component == 1

    new = updated(mixture, with_word("bank", "music", 900))
    assert topics(new) == [*before, "music"]
    for number, topic in enumerate(topics(new)):
        assert new.sense_in("bank", f"{topic}k {topic}j bank {topic}l").component == number
    assert all(len(new.senses(f"{topic}a")) == 1 for topic in TOPICS)


def test_cased_vectors_give_one_word_each_that_text_reaches(yesterday, tmp_path, capsys):
    old = wordgauss.load(yesterday)
    keys = {word.title(): old[word] for word in old}
    keys |= {"Danube": old["rivera"], "rivera": old["metala"], "C++": old["sporta"]}
    rows = (" ".join([key, *map(str, vector)]) for key, vector in keys.items())
    (tmp_path / "v.txt").write_text("\n".join(rows))
    new = updated(tmp_path / "v.txt", topic_lines(100, seed=1))
    assert set(new) == {*old, "danube", "c++"}
    np.testing.assert_allclose(new.embed(["Danube"])[0], unit(old["rivera"]), atol=1e-5)
    assert new.most_similar("rivera")[0][0][:5] in ("river", "danub")
    assert "1 of the vectors were for a second spelling" in capsys.readouterr().err


@pytest.mark.parametrize(
    "start", ["version-1/word2gm", "version-1-finished", "version-1-senses", "version-2"]
)
def test_every_releases_model_can_be_updated(start):
    old = wordgauss.load(STORED / start)
    words = list(old)[:3]
    lines = [[*words, "zither"], ["zither", words[0]], [words[1], "zither"]]
    new = updated(STORED / start, lines, min_count=1)
    assert set(new) == {*old, "zither"} and cosines(old, new, list(old)).min() > 0.9
    assert [len(new.senses(word)) for word in old] == [len(old.senses(word)) for word in old]
    assert 0 < new.similarity_error("zither", words[0]) < 1


@pytest.mark.slow
@pytest.mark.parametrize(
    "options", [{"model": "elliptical"}, {"covariance": "full", "dim": 6, "epochs": 2}], ids=str
)
def test_other_shapes_are_updated_too(tmp_path, options):
    start = saved(tmp_path, topic_lines(), **{"dim": 13, "epochs": 5} | options)
    old, new = wordgauss.load(start), updated(start, with_word("zither", "music", 20))
    assert new.most_similar("zither")[0][0].startswith("music")
    assert new.breadth("musica") == pytest.approx(old.breadth("musica"), rel=0.1)
    assert np.isfinite(new.energy("zither", "musica"))


def test_a_text_with_none_of_the_models_words_is_refused_before_training(yesterday, capsys):
    with pytest.raises(wordgauss.WordgaussError, match="none of the words"):
        updated(yesterday, topic_lines(50, topics=["ocean"]))
    assert "training word2gauss" not in capsys.readouterr().err
