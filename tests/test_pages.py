"""The explorer, the interactive plot and the report, in a real browser."""

import random
import string
from itertools import combinations
from urllib.parse import quote

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from support import program, random_model, stored, topic_lines

import wordgauss
from wordgauss.plots import explore, plot
from wordgauss.plots.projection import project
from wordgauss.training.compare.report import html_report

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
        yield browser.new_page(offline=True, has_touch=True)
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
    tab.emulate_media(color_scheme="light")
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
    boxes = page.locator(".map text").evaluate_all(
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
        cards = page.locator(".sense h2 bdi").all_text_contents()
        assert cards == [sense.label for sense in several]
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
    first = page.locator(".lists li bdi").first.text_content()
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
        lines = "word => new Set([...word.getClientRects()].map(box => box.top)).size"
        breaks = f"all => all.map({lines}).filter(count => count > 1).length"
        assert page.locator(".lists li bdi").evaluate_all(breaks) == 0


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


def test_a_word_with_a_slip_in_it_is_offered(page, tmp_path):
    chance = random.Random(0)
    words = list(
        {"".join(chance.choices("aeinorst", k=chance.randint(4, 8))): 0 for _ in range(2000)}
    )
    explore(random_model(words), tmp_path / "a.html")
    page.goto((tmp_path / "a.html").as_uri())
    page.get_by_role("combobox").fill(words[0])
    expect(page.get_by_role("option").first).to_have_text(words[0])
    typed = [slipped(word, chance) for word in words[:200]]
    offers = page.evaluate(
        """all => all.map(typed => {
            const input = document.querySelector("input");
            input.value = typed;
            input.dispatchEvent(new Event("input"));
            return [...document.querySelectorAll("[role=option]")].map(one => one.textContent);
        })""",
        typed,
    )
    assert np.mean([word in own[:5] for word, own in zip(words, offers, strict=False)]) > 0.95


def slipped(word, chance):
    at, letter = chance.randrange(len(word) - 1), chance.choice(string.ascii_lowercase)
    middle = chance.choice(
        [word[at + 1], letter + word[at + 1], letter + word[at:][:2], word[at:][1::-1]]
    )
    return word[:at] + middle + word[at + 2 :]


def test_another_word_is_never_opened_without_saying_so(page, address):
    page.goto(address)
    page.get_by_role("combobox").fill("iver")
    expect(page.get_by_role("option")).to_have_text(["river", "rivers"])
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("iver")
    assert "not in this model" in page.locator("hgroup").text_content()
    assert listed(page, "wide") == ["river", "rivers"]
    page.goto(f"{address}#/River")
    expect(page.locator("h1")).to_have_text("river")
    expect(page.get_by_role("status")).to_contain_text("in place of “River”")
    visit(page, address, "river")
    expect(page.get_by_role("status")).to_have_count(0)


def test_back_returns_to_where_the_reader_was(page, address):
    page.set_viewport_size({"width": 375, "height": 600})
    visit(page, address, "river")
    link = page.locator(".neighbors a").last
    link.scroll_into_view_if_needed()
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    before, other = page.evaluate("scrollY"), link.locator("bdi").text_content()
    link.click()
    expect(page.locator("h1")).to_have_text(other)
    assert page.evaluate("scrollY") == 0 < before
    page.go_back()
    expect(page.locator("h1")).to_have_text("river")
    assert page.evaluate("scrollY") == before


def test_the_maps_colours_are_those_of_its_key_and_of_the_cards(page, address):
    visit(page, address, "river")

    def colours(selector, name):
        return page.locator(selector).evaluate_all(
            f"all => all.map(one => getComputedStyle(one).{name})"
        )

    cards = colours(".sense h2", "color")
    assert len(set(cards)) == 2 and colours(".own text", "fill") == cards
    assert colours(".key i", "backgroundColor")[:2] == cards
    assert "broad" in page.locator(".key").text_content()
    drawn = dict(
        zip(
            page.locator(".map a text").all_text_contents(),
            colours(".map a text", "fill"),
            strict=True,
        )
    )
    for card, colour in zip(page.locator(".sense").all(), cards, strict=True):
        assert drawn[card.locator("li bdi").first.text_content()] == colour


def test_the_first_page_explains_itself_and_suggests_nothing_coarse(page, tmp_path):
    words = [f"w{n}" for n in range(400)]
    words[10] = "sex"  # the first that would be suggested
    explore(random_model(words, components=2), tmp_path / "a.html")
    page.goto((tmp_path / "a.html").as_uri())
    expect(page.locator(".terms")).to_contain_text("Breadth is how general")
    assert len(listed(page, "wide")) > 10 and "sex" not in listed(page, "wide")


@pytest.mark.parametrize("width", [1200, 360])
def test_pointing_at_a_label_gives_that_word(page, model, tmp_path, width):
    page.set_viewport_size({"width": width, "height": 800})
    plot(model, [f"w{n}" for n in range(5)], tmp_path / "a.html", deviations=2)  # they overlap
    page.goto((tmp_path / "a.html").as_uri())
    boxes, labels = label_boxes(page), page.locator(".map text").all_text_contents()
    assert len(boxes) == len(set(labels)) == 10 and min(box["height"] for box in boxes) > 12
    for box, label in zip(boxes, labels, strict=True):
        page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        expect(page.locator("#details")).to_contain_text(f"{label}: ")
    assert "a broad one" in page.locator(".key").text_content()


def results_of(scores):
    """Of a comparison in which each variant got those scores, one a seed."""
    runs = [
        {"variant": name, "seed": seed, "epochs": 5, "is_whole": True, "train_seconds": 9.0 - n}
        | {
            "scores": {
                "a.tsv": {
                    "task": "similarity",
                    "spearman": score,
                    "items": 9,
                    "covered": 9,
                    "coverage": 100,
                }
            }
        }
        for n, (name, own) in enumerate(scores.items())
        for seed, score in enumerate(own)
    ]
    return {
        "runs": runs,
        "variants": {name: {} for name in scores},
        "agreement": [[50] * len(scores)] * len(scores),
    }


@pytest.mark.parametrize(
    ("scores", "told", "untold"),
    [
        (
            [[50], [52]],
            ["best by mean similarity is b, with 52.0", "by 2.0 points", "one seed ran"],
            "deviation",
        ),
        (
            [[50, 50.1, 49.9], [52, 52.1, 51.9]],
            ["more than the noise", "± 0.2", "3 seeds ran"],
            "Only one",
        ),
        (
            [[50, 53, 47], [52, 55, 49]],
            ["may be chance", "fastest is b", "against 9.0 s"],
            "more than",
        ),
    ],
)
def test_the_report_says_what_won_and_whether_the_seeds_can_tell(
    page, tmp_path, scores, told, untold
):
    (tmp_path / "a.html").write_text(
        html_report(results_of(dict(zip("ab", scores, strict=True)))), "utf-8"
    )
    page.goto((tmp_path / "a.html").as_uri())
    assert all(part in page.locator("#verdict").text_content() for part in [*told, "baseline"])
    assert untold not in page.locator("body").inner_text()


@pytest.fixture(scope="module")
def every_page(model, address, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    plot(model, [f"w{n}" for n in range(5)], folder / "plot.html")
    (folder / "report.html").write_text(html_report(results_of({"a": [1], "b": [2]})), "utf-8")
    return {"explorer": f"{address}#/river"} | {
        file.stem: file.as_uri() for file in folder.iterdir()
    }


@pytest.mark.parametrize("name", ["explorer", "plot", "report"])
def test_a_page_fits_a_phone_has_a_dark_theme_and_zooms(page, every_page, name):
    page.set_viewport_size({"width": 360, "height": 740})
    page.emulate_media(color_scheme="dark")
    page.goto("about:blank")
    page.goto(every_page[name])
    picture, inside = (
        page.locator(".zoomable").first,
        page.locator(".zoomable :is(ellipse, img)").first,
    )
    picture.scroll_into_view_if_needed()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert "device-width" in page.locator("meta[name=viewport]").get_attribute("content")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(20, 23, 27)"
    box, size = (
        picture.bounding_box(),
        lambda: inside.evaluate("one => one.getBoundingClientRect().width"),
    )
    x, y, before = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, size()
    touches = page.context.new_cdp_session(page)
    for kind, span in (("touchStart", 30), ("touchMove", 60), ("touchMove", 90), ("touchEnd", 0)):
        points = [{"x": x + side * span, "y": y, "id": side + 1} for side in (-1, 1) if span]
        touches.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    page.evaluate("new Promise(done => requestAnimationFrame(done))")
    assert size() == pytest.approx(3 * before, 0.05)
    page.get_by_role("button", name="Show all").first.click()
    assert size() == pytest.approx(before, 0.01)
    page.mouse.move(x, y)
    page.mouse.wheel(0, -400)
    expect(picture).to_contain_class("zoomed")


@pytest.mark.parametrize(
    "options",
    [{}, {"model": "word2gm"}, {"model": "lsa"}, {"model": "elliptical"}, {"model": "nnlm"}],
    ids=str,
)
def test_every_kind_of_model_has_its_pages(page, tmp_path, options):
    epochs = {} if options.get("model") == "lsa" else {"epochs": 2}
    model = wordgauss.fit(topic_lines(), dim=17, subsample=0, threads=1, **options, **epochs)
    explore(model, tmp_path / "a.html")
    visit(page, (tmp_path / "a.html").as_uri(), "bank")
    assert (
        listed(page, "neighbors") == names(model.most_similar("bank"))
        and len(label_boxes(page)) > 8
    )
    plot(model, ["bank", "rivera", "moneya"], tmp_path / "b.html")
    page.goto((tmp_path / "b.html").as_uri())
    assert (
        len(label_boxes(page)) == 2 + model.distributions.are_senses(model.get_index("bank")).sum()
    )
