"""The explorer and the interactive plot, in a real browser."""

from itertools import combinations
from urllib.parse import quote

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from support import program, random_model, stored

from wordgauss.plots import explore, plot
from wordgauss.plots.projection import project

pytestmark = pytest.mark.slow
sync_api = pytest.importorskip("playwright.sync_api", reason="needs playwright, of the dev extra")
expect = sync_api.expect

AWKWARD = ["</script><img/src=x/onerror=alert(1)>", "\"'&amp;+%2", "$style", "__proto__", "a#b/c"]
WORDS = [
    "rivers",
    "river",
    "Café",
    "猫",
    "שלום",
    "long" * 40,
    *AWKWARD,
    *(f"w{i}" for i in range(40)),
]


@pytest.fixture(scope="module")
def tab():
    with sync_api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program("chromium"), args=["--disable-gpu"]
        )
        yield browser.new_page(offline=True)
        browser.close()


@pytest.fixture
def page(tab):
    """It must report no error, and ask for nothing but its own file."""
    faults = []
    listeners = {
        "pageerror": lambda error: faults.append(error),
        "console": lambda message: faults.append(message.text),
        "request": lambda asked: asked.is_navigation_request() or faults.append(asked.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)
    tab.set_viewport_size({"width": 1200, "height": 800})
    yield tab
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert not faults


@pytest.fixture(scope="module")
def model():
    return random_model(WORDS, components=2, tokenizer="whitespace")


@pytest.fixture(scope="module")
def address(model, tmp_path_factory):
    file = tmp_path_factory.mktemp("page") / "a.html"
    explore(model, file)
    return file.as_uri()


def visit(page, address, word):
    page.goto(f"{address}#/{quote(word, safe='')}")
    expect(page.locator("h1")).to_have_text(word)


def listed(page, name):
    return page.locator(f".{name} li bdi").all_text_contents()


def names(ranking):
    return [word for word, _ in ranking]


def label_boxes(page):
    """None may overlap another, or the edge of the window."""
    boxes = page.locator("main svg text, body > svg text").evaluate_all(
        "all => all.filter(text => getComputedStyle(text).visibility == 'visible')"
        ".map(text => text.getBoundingClientRect().toJSON())"
    )
    for a, b in combinations(boxes, 2):
        across = min(a["right"], b["right"]) - max(a["left"], b["left"])
        assert min(across, min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])) < 1
    assert all(box["left"] >= 0 and box["right"] <= page.viewport_size["width"] for box in boxes)
    return boxes


def test_a_words_link_shows_what_the_model_says(page, model, address):
    for word in ["river", "猫", *AWKWARD]:
        visit(page, address, word)
        near, senses = model.most_similar(word), model.senses(word, 8)
        assert listed(page, "neighbors") == names(near)
        scores = page.locator(".neighbors li .note").all_text_contents()
        assert list(map(float, scores)) == pytest.approx([s for _, s in near], abs=0.0051)
        assert listed(page, "broader") == names(model.broader(word, 6))
        assert listed(page, "narrower") == names(model.narrower(word, 6))
        several = senses if len(senses) > 1 else []
        assert listed(page, "sense") == [w for sense in several for w in names(sense.neighbors)]
        assert page.locator(".own ellipse").count() == len(senses)
        assert page.locator(".join").count() == len(senses) - 1
        assert page.locator("img").count() == 0 and page.title().startswith(word)


def test_the_ellipses_are_those_of_a_plot_of_the_same_words(page, tmp_path):
    model = random_model(30, covariance="full")
    explore(model, tmp_path / "a.html")
    visit(page, (tmp_path / "a.html").as_uri(), "w3")
    drawn = page.locator("figure ellipse").evaluate_all(
        """all => all.map(shape => {
            const {a, b, e, f} = shape.getCTM(), long = shape.rx.baseVal.value;
            const row = +(shape.parentNode.dataset.row ?? 3);
            return [row, e, f, a * long, b * long, shape.ry.baseVal.value];
        })"""
    )
    rows, centres, tips, shorts = np.split(np.array(drawn), [1, 3, 5], axis=1)
    scene = project(model, [f"w{row:.0f}" for row in rows.ravel()])
    true_centres = np.array([shape.centre for shape in scene.shapes])
    # A plot's axes may point the other way, so find the map from one picture to the other.
    turn = np.linalg.lstsq(centres - centres[0], true_centres - true_centres[0])[0]
    scale = pdist(true_centres).max() / pdist(centres).max()
    np.testing.assert_allclose(pdist(centres) * scale, pdist(true_centres), atol=3 * scale)
    for shape, tip, short in zip(scene.shapes, tips @ turn, shorts * scale, strict=True):
        reach = tip @ np.linalg.solve(shape.covariance, tip)
        assert reach == pytest.approx(scene.deviations**2, rel=0.1)
        assert short == pytest.approx(shape.outline(scene.deviations)[1], rel=0.05)


def test_clicks_move_on_and_back_returns(page, model, address):
    visit(page, address, "river")
    nearest = model.most_similar("river")[0][0]
    page.locator(".neighbors a").first.click()
    expect(page.locator("h1")).to_have_text(nearest)
    label = page.locator("figure a:has(text)").first
    pictured = WORDS[int(label.get_attribute("data-row"))]
    label.locator("text").click()
    expect(page.locator("h1")).to_have_text(pictured)
    page.go_back()
    expect(page.locator("h1")).to_have_text(nearest)


def test_the_keyboard_is_enough(page, address):
    page.goto(address)
    expect(page.get_by_role("combobox")).to_be_focused()
    page.keyboard.type("RIVER")
    expect(page.get_by_role("option")).to_have_text(["river", "rivers"])
    for keys, word in (("ArrowDown Enter", "rivers"), ("/ c a f e Enter", "Café")):
        for key in keys.split():
            page.keyboard.press(key)
        expect(page.locator("h1")).to_have_text(word)
    first = page.locator(".lists bdi").first.text_content()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text(first)


def test_a_word_that_is_not_there_gets_a_reason_and_suggestions(page, address):
    visit(page, address, "riverr<b>")
    assert f"all {len(WORDS)} of its words" in page.locator("hgroup").text_content()
    assert listed(page, "wide") == ["river", "rivers"]
    page.goto(f"{address}#/%E7%8C")  # cut short
    expect(page.locator("h1")).to_have_text("\ufffd")


def test_a_phone_needs_no_sideways_scrolling_and_labels_keep_apart(page, address):
    page.set_viewport_size({"width": 320, "height": 640})
    for word in ("river", "long" * 40, AWKWARD[0]):
        visit(page, address, word)
        assert page.evaluate("document.documentElement.scrollWidth") <= 320
        assert len(label_boxes(page)) == page.locator("figure ellipse").count() > 4


def test_imported_vectors_and_a_page_of_the_frequent_words(page, cli, tmp_path):
    model = random_model(covariance=None)
    model.save_word2vec_format(tmp_path / "a.vec")
    for count in (1, 250):  # the second replaces the first
        cli("explore", tmp_path / "a.vec", "--out", tmp_path / "a.html", "--max-words", count)
    visit(page, (tmp_path / "a.html").as_uri(), "w207")
    assert listed(page, "neighbors") == names(model.most_similar("w207", restrict_vocab=250))
    assert page.locator(".broader, .sense").count() == 0 and len(label_boxes(page)) == 9
    assert "250 most frequent of its 300 words" in page.locator("footer").text_content()


def test_what_explore_refuses(refusal, tmp_path):
    command = "explore", stored(random_model(), tmp_path), "--out"
    (tmp_path / "mine.html").write_text("<p>mine")
    assert "--overwrite" in refusal(*command, tmp_path / "mine.html")
    assert ".html file" in refusal(*command, tmp_path / "a.png")
    assert "1 to 200,000" in refusal(*command, tmp_path / "a.html", "--max-words", 200_001)


def test_a_plots_labels_keep_apart(page, tmp_path):
    model = random_model(dim=1)
    plot(model, model.index_to_key[:30], tmp_path / "a.html")
    page.goto((tmp_path / "a.html").as_uri())
    assert len(label_boxes(page)) == 30
