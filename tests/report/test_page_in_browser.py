"""The page in a real browser: its first screen, the explorer, a phone, paper and the keyboard."""

import polars as pl
import pytest
from browsers import DOWN, HOME, RIGHT
from deep_trees import chain
from report_cases import CARS, claims_model, policies, smooth

import plainleaf

pytestmark = pytest.mark.browser

PHONE = {"width": 390, "height": 844}
SMALLEST_SVG_TEXT = """() => Math.min(...[...document.querySelectorAll("svg text")].map(text => {
  const {a, b} = text.getScreenCTM();
  return parseFloat(getComputedStyle(text).fontSize) * Math.hypot(a, b);
}))"""


@pytest.fixture(scope="module")
def drifted():
    return claims_model(policies(0)), policies(0), policies(1, times=2.14)


@pytest.fixture(scope="module")
def large():
    model = plainleaf.fit(smooth(0, 6000), "y", prune="none", min_leaf=1)
    assert model.n_leaves > 5000
    return model


def printed_lines(page):
    """Each line of text on paper, with the size of its smallest letter in points."""
    from pdfminer.high_level import extract_pages
    from pdfminer.layout import LAParams, LTChar, LTContainer, LTTextLine

    def lines(part):
        if isinstance(part, LTTextLine):
            sizes = [own.size for own in part if isinstance(own, LTChar) and own.upright]
            yield part.get_text().strip(), min(sizes, default=99)
        elif isinstance(part, LTContainer):
            yield from (line for own in part for line in lines(own))

    sheets = extract_pages(page.printed(), laparams=LAParams(all_texts=True))
    return [line for sheet in sheets for line in lines(sheet)]


@pytest.mark.parametrize("screen", [{}, PHONE])
def test_a_failure_is_on_the_first_screen_and_leads_to_its_evidence(opened, drifted, screen):
    page = opened(*drifted, **screen)
    assert "failed" in page.text("#findings .verdict") and page.is_in_view("#findings .verdict")
    assert page.is_in_view("#check-drift .outcome") and "did not hold" in page.text("#check-drift")
    page.click("#check-drift a")
    assert page.is_in_view("#new-data h2")


def test_any_of_thousands_of_leaves_can_be_reached(opened, large):
    page, leaves = opened(large), large.tree.splits.leaves
    assert len(page.each(".line")) < 50
    for leaf in (1, 2777, large.n_leaves):
        page.press("#leaf-number", str(leaf))
        assert page.text("#chosen").startswith(f"Leaf {leaf} ")
        assert page.is_in_view(f"#line-{leaves[leaf - 1]}")
    page.press("#leaf-number", "99999")
    assert "no such leaf" in page.text("#leaf-matches")
    page.click("#findings a[href^='#leaf-']")
    highest = large.tree.value[leaves].argmax()
    assert page.text("#chosen").startswith(f"Leaf {highest + 1} ")
    link = "#leaves tr:nth-child(4) a"
    page.click(link)
    assert page.is_in_view(f"#line-{leaves[int(page.text(link)) - 1]}")


def test_a_tried_case_opens_its_path_beside_the_form(opened, large):
    page = opened(large)
    page.press("[data-name=a]", "0.77")
    page.press("[data-name=b]", "0.11")
    leaf = large.tree.splits.leaves[large.apply({"a": [0.77], "b": [0.11]})[0] - 1]
    assert len(page.each(".line.lit")) == large.tree.splits.depth[leaf] + 1
    form, branches = page.each("#case-inputs, #branches", "own.getBoundingClientRect()")
    assert form["right"] < branches["left"]
    page.show("#case")
    assert page.is_in_view("[data-name=a]") and page.is_in_view(f"#line-{leaf}")


def test_search_finds_leaves_by_name_and_by_level(opened):
    rules = (
        "g in {a, b} and age <= 30 -> 1\ng in {a} and age > 30 -> 2\ng in {b} and age > 30 -> 3\n"
        "g not in {a, b} -> 4"
    )
    page = opened(plainleaf.from_rules(rules))
    for typed, leaves in {"AGE": "123", "b": "13", "b, age > 30": "3", "age <= 30": "1"}.items():
        page.press("#leaf-search", typed)
        assert "".join(link[-1] for link in page.each("#leaf-matches a")) == leaves
    page.click("#leaf-matches a")
    assert page.text("#chosen").startswith("Leaf 1 ")


def test_the_keyboard_works_the_explorer_and_wide_tables(opened, drifted):
    page = opened(*drifted, **PHONE)
    page.click("#close-all")
    assert len(page.each(".line")) == 3
    page.press("#branches", [HOME, DOWN, RIGHT, RIGHT])
    assert len(page.each(".line")) == 5 and "(node 3)" in page.text("#chosen")
    page.click("#open-all")
    assert len(page.each(".line")) == len(drifted[0].tree.splits)
    page.press("#leaves .scroll", [RIGHT, RIGHT])
    page.run("() => new Promise(done => setTimeout(done, 500))")
    assert page.each("#leaves .scroll", "own.scrollLeft")[0] > 0


def test_a_phone(opened):
    cars = pl.read_csv(CARS, null_values="NA")
    page = opened(plainleaf.fit(cars[::2], "mpg", max_leaves=12), cars[::2], cars[1::2], **PHONE)
    assert page.run("() => document.documentElement.scrollWidth") <= 390
    assert page.run(SMALLEST_SVG_TEXT) >= 8.5
    page.show("#tree .scroll")
    assert page.is_in_view("#tree .node-0")
    hidden_and_hinted = """() => [...document.querySelectorAll(".scroll")].map(box =>
      [box.scrollWidth > box.clientWidth + 1, !box.previousElementSibling.hidden])"""
    assert {tuple(pair) for pair in page.run(hidden_and_hinted)} == {(True, True), (False, False)}
    heights = page.each("#new-data tbody", "[...own.rows].map(row => row.offsetHeight)")[0]
    assert len(heights) == 13 and max(heights) < 35


def test_paper_has_a_whole_path_and_no_tiny_text(opened):
    page = opened(chain(40))
    page.press("#case-inputs input", "16.5")
    steps = len(page.each("#case-answer li"))
    lines = printed_lines(page)
    assert steps >= 16 and sum("given 16.5" in text for text, _ in lines) == steps
    data = smooth(0, 1000).rename({"a": "a_rather_long_name"})
    lines = printed_lines(opened(plainleaf.fit(data, "y", max_leaves=60), data, data[:300]))
    assert min(size for _, size in lines) >= 6.5
    assert any("Before you sign" in text for text, _ in lines)


@pytest.mark.parametrize("screen", [{}, PHONE])
def test_nothing_breaks_an_accessibility_rule(opened, drifted, screen):
    page = opened(*drifted, **screen)
    page.press("[data-name=age]", "150")
    page.press("#leaf-search", "city")
    assert page.violations() == {}


def test_in_a_notebook_the_page_runs_and_its_links_stay_inside_it(browser, drifted, tmp_path):
    (tmp_path / "notebook.html").write_text(drifted[0].report()._repr_html_(), encoding="utf-8")
    page = browser.open(tmp_path / "notebook.html")
    with page.inside_frame():
        page.run("() => document.querySelector('#check-drift a').click()")
        page.run("() => new Promise(done => setTimeout(done, 300))")
        assert page.is_in_view("#new-data h2") and page.each(".line")


def test_a_typed_equation_is_accessible_and_has_no_mean(opened):
    page = opened(plainleaf.from_rules("x <= 3 -> 17 + 2 * x\nx > 3 -> 19 + x"))
    page.press("#leaf-number", "1")
    assert "17 + 2 * x" in page.text("#chosen") and "mean" not in page.text("#explorer")
    assert "17" not in page.text("#branches") and page.violations() == {}
