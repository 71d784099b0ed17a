import warnings
from html.parser import HTMLParser

import numpy as np
import pytest
from matplotlib.image import imread
from scipy.spatial.distance import pdist
from support import random_model

from wordgauss import WordgaussError, plot
from wordgauss.plots.projection import project


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        assert not {"src", "href", "onload"} & dict(attributes).keys()

    def handle_data(self, data):
        self.text.append(data)


@pytest.mark.parametrize("covariance", ["spherical", "diagonal", "full"])
def test_covariances_are_projected_with_their_means(covariance):
    """Three means lie in a plane, so the variance along a line between two of them is known."""
    model, words = random_model(covariance=covariance), ["w1", "w2", "w3"]
    shapes = project(model, words).shapes
    np.testing.assert_allclose(
        pdist([shape.centre for shape in shapes]), pdist(model[words]), rtol=1e-5
    )
    spread = model.density("w1").covariances[0]
    spread = spread if covariance == "full" else spread * np.eye(6)
    for other in (1, 2):
        there, here = model[words[other]] - model["w1"], shapes[other].centre - shapes[0].centre
        assert here @ shapes[0].covariance @ here == pytest.approx(there @ spread @ there, rel=1e-5)
    long, short, angle = shapes[0].outline(2)
    tip = long * np.array([np.cos(np.radians(angle)), np.sin(np.radians(angle))])
    assert tip @ np.linalg.solve(shapes[0].covariance, tip) == pytest.approx(4) and long >= short


def test_words_stay_text_in_the_page_and_senses_stand_apart(tmp_path):
    words = ["</svg><script>alert(1)</script>", '"onload="x', "$box", "猫"]
    plot(random_model(words, components=2, tokenizer="whitespace"), words, tmp_path / "a.html")
    page = Page((tmp_path / "a.html").read_text("utf-8"))
    assert page.tags.count("script") == 1 and page.tags.count("ellipse") == 8
    assert all(sum(text.startswith(f"{word} (") for text in page.text) == 2 for word in words)


@pytest.mark.parametrize(
    ("dim", "covariance", "count"), [(6, "full", 3), (1, "spherical", 1), (2, None, 2)]
)
def test_a_png_draws_japanese_and_dollar_signs(tmp_path, dim, covariance, count):
    words = ["猫", r"$\frac$", "川"]
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph .* missing")
        plot(
            random_model(words, dim, covariance, tokenizer="whitespace"),
            words[:count],
            tmp_path / "a.png",
        )
    assert imread(tmp_path / "a.png").std() > 0


def test_another_format_is_refused(tmp_path):
    with pytest.raises(WordgaussError, match="html or a .png"):
        plot(random_model(), ["w1"], tmp_path / "a.jpg")
