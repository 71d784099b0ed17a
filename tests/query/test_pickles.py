"""A pickle names only public classes, and one that an earlier release made still opens."""

import json
import pickle
import pickletools

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from support import ROOT

import wordgauss
from wordgauss.integrations.sklearn import TextEmbedder

STORED = ROOT / "tests" / "stored"


def our_classes_in(thing):
    """Protocol 3 spells each class out in one instruction."""
    instructions = pickletools.genops(pickle.dumps(thing, protocol=3))
    named = {argument for code, argument, _ in instructions if code.name == "GLOBAL"}
    return {name.replace(" ", ".") for name in named if name.startswith("wordgauss")}


@pytest.mark.filterwarnings("ignore:these are guesses")
def test_a_pickle_names_only_public_classes_after_any_use():
    model = wordgauss.load(STORED / "version-1-finished")
    pipeline = make_pipeline(TextEmbedder(model, infer=True), LogisticRegression())
    pipeline.fit(["rivera riverrb", "moneya bank"], [0, 1])
    model.broader("riverc")
    model.sense_in("bank", "moneyd bank")
    assert our_classes_in(pipeline) == {
        "wordgauss.Model",
        "wordgauss.integrations.sklearn.TextEmbedder",
    }
    answers = [model.density("bank"), model.senses("bank")]
    assert our_classes_in(answers) == {"wordgauss.Density", "wordgauss.Sense"}


def test_a_pickled_split_names_only_public_classes_and_sorts_as_before():
    model = wordgauss.load(STORED / "version-1-finished")
    sentences = [f"{topic}{end} bank {topic}d" for topic in ("river", "money") for end in "abc"]
    split = model.split_senses("bank", sentences, 2)
    assert our_classes_in(split) == {"wordgauss.SenseSplit", "wordgauss.SenseGroup"}
    opened = pickle.loads(pickle.dumps(split))
    assert opened.senses == split.senses
    assert opened.predict(sentences) == split.labels
    assert len(set(split.labels[:3])) == 1 and split.labels[0] != split.labels[3]


@pytest.mark.filterwarnings("ignore:these are guesses")
def test_a_used_pipeline_from_before_0_2_0_gives_the_same_answers():
    """Its two models, a shrunk mixture and an NNLM, had made every helper that a model caches."""
    expected = json.loads((STORED / "sklearn-pipeline" / "expected.json").read_text())
    pipeline = joblib.load(STORED / "sklearn-pipeline" / "pipeline.joblib")
    found = pipeline.predict_proba(pd.DataFrame(expected["frame"]))
    np.testing.assert_allclose(found, expected["probabilities"], rtol=1e-4)

    mixture, nnlm = (embedder.model_ for _, embedder in pipeline[0].transformer_list)
    assert mixture.similarity("riverrb", "rivera", infer=True) > 0.5
    assert len(mixture.senses("bank")) == 2
    assert nnlm.log_probability("the cat") == pytest.approx(expected["log_probability"], rel=1e-5)
    assert len(our_classes_in(pipeline)) == 2


def test_a_split_from_before_0_2_0_sorts_as_it_did():
    expected = json.loads((STORED / "sense-split" / "expected.json").read_text())
    split = pickle.loads((STORED / "sense-split" / "split.pickle").read_bytes())
    assert split.predict(expected["sentences"]) == expected["predicted"]
    assert split.labels == expected["labels"]
    assert [group.label for group in split.senses] == expected["groups"]
    assert our_classes_in(split) == {"wordgauss.SenseSplit", "wordgauss.SenseGroup"}
