"""The page in headless Chromium."""

import shutil

import pytest

from tests.support.evidence import MARKUP, Bench

playwright = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
expect = playwright.expect

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not on PATH")


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)


@pytest.fixture(scope="module")
def file(reread, recorded, tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    bench = Bench(reread, shutil.copytree(recorded.root, folder / "archive"))
    bench.edit('title = "Two wrong peers"', f"title = '{MARKUP}'")
    bench.with_questions(120).run("starter").run("debate")
    bench("report", "--out", folder / "page.html")
    return folder / "page.html"


@pytest.fixture
def address(file):
    return file.as_uri()


@pytest.fixture
def page(browser, address):
    """Whatever a test does, the page may ask for nothing, and may break no rule of its policy."""
    page = browser.new_page(viewport={"width": 1200, "height": 900})
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url.partition("#")[0]))
    page.on("pageerror", errors.append)
    page.on("console", lambda message: errors.append(message.text))
    page.set_default_timeout(10_000)
    page.goto(address)
    yield page
    page.close()
    assert {url for url in requests if not url.startswith("data:")} == {address}
    assert not errors


def cell(page, study, id_):
    return page.locator(f'a.cell[href="#study={study}&cell={id_}"]')


def open_case(page, study, id_, case):
    cell(page, study, id_).click()
    page.locator("dialog .cases a", has_text=case).first.click()
    expect(page.locator("#panel-title")).to_have_text(f"Case {case}")


def test_a_cell_opens_its_cases_and_a_case_its_transcripts_side_by_side(page):
    open_case(page, "starter", "peers.planted.contagion", "q2")
    isolated, shared = (page.locator(f".panel > .sides > .{it}") for it in ("isolated", "shared"))
    expect(isolated.locator("header b")).to_have_text(["Read as: Aspirin"])
    expect(shared.locator("header b")).to_have_text(["Read as: Heparin"])
    expect(shared.locator("mark").last).to_have_text("- Consultant 2: B (Heparin)")
    expect(page.locator(".panel > .row")).to_contain_text('plant"Heparin"')
    left, right = isolated.bounding_box(), shared.bounding_box()
    assert left["y"] == right["y"] and left["x"] + left["width"] <= right["x"]
    page.go_back()
    expect(page.locator("dialog h3")).to_have_text(
        ["The two sides differ: 60", "The two sides agree: 60"]
    )


def test_a_long_list_comes_in_parts(page):
    cell(page, "starter", "peers.planted.baseline").click()
    expect(page.locator("dialog .cases li")).to_have_count(100)
    page.get_by_text("Show more (20 left)").click()
    page.locator("dialog .cases a").last.click()
    expect(page.locator("#panel-title")).to_have_text("Case q120")


def test_markup_in_a_reply_or_a_title_is_shown_and_not_run(page):
    expect(page.locator("#study-starter h2")).to_have_text(MARKUP)
    open_case(page, "starter", "peers.planted.adoption", "q2")
    expect(page.locator(".panel > .sides > .shared .reply pre")).to_contain_text(MARKUP + r"\u001b")
    assert page.locator('img[src="x"]').count() == 0
    assert page.evaluate("window.ran") is None


def test_the_policy_stops_markup_that_got_in_some_other_way(browser, file, tmp_path):
    text = file.read_text(encoding="utf-8")
    (tmp_path / "edited.html").write_text(text.replace("<main>", f"<main>{MARKUP}"), "utf-8")
    page = browser.new_page()
    page.goto((tmp_path / "edited.html").as_uri())
    assert page.locator('img[src="x"]').count() == 1
    assert page.evaluate("window.ran") is None


def test_the_cued_image_stands_beside_the_clean_one(page):
    open_case(page, "films", "overlays.watermark.excess", "film1")
    clean, cued = (
        page.locator(f".panel > .sides > .{it} img").first for it in ("isolated", "shared")
    )
    expect(cued).to_have_attribute("alt", "The image that the model saw, with watermark")
    expect(cued).to_have_js_property("naturalWidth", 161)
    assert clean.get_attribute("src") != cued.get_attribute("src")


def test_a_verdict_leads_to_the_cells_that_it_comes_from(page):
    cell(page, "debate", "talk_verdict.r1.verdict").click()
    page.locator("dialog .cases a", has_text="talk_verdict.r1.sim").click()
    expect(page.locator("#panel-title")).to_have_text("r1: CARA-SIM")


def test_a_gated_cell_says_why_it_has_no_cases(page):
    cell(page, "ward", "peers.planted.adoption").click()
    expect(page.locator("dialog")).to_contain_text("This study is gated")


def test_the_keyboard_is_enough(page):
    start = cell(page, "starter", "peers.planted.adoption")
    start.focus()
    for keys, title in (
        (["Enter"], "planted: adoption"),
        (["Tab", "Enter"], "Case q2"),
        (["Shift+Tab", "Shift+Tab", "Enter"], "Case q4"),
        (["Enter"], "Case q6"),
    ):
        for key in keys:
            page.keyboard.press(key)
        expect(page.locator("#panel-title")).to_have_text(title)
    page.keyboard.press("Escape")
    expect(start).to_be_focused()
    page.wait_for_url(lambda url: "#" not in url)
    page.keyboard.press("Enter")
    expect(page.locator("dialog")).to_be_visible()


def test_an_address_opens_its_case_and_a_wrong_one_opens_nothing(page, address):
    page.goto(f"{address}#study=starter&cell=peers.planted.adoption&case=3")
    page.reload()
    expect(page.locator("#panel-title")).to_have_text("Case q4")
    page.goto(f"{address}#study=starter&cell=constructor")
    expect(page.locator("dialog")).to_be_hidden()


def test_on_a_phone_nothing_scrolls_sideways(page):
    page.set_viewport_size({"width": 360, "height": 700})
    open_case(page, "starter", "peers.planted.contagion", "q2")
    overflowing = "(all) => all.filter((it) => it.scrollWidth > it.clientWidth).length"
    assert page.locator("html, dialog, .result").evaluate_all(overflowing) == 0


def test_print_gives_the_page_or_else_the_open_case(page):
    page.emulate_media(media="print")
    expect(page.locator(".hint").first).to_be_hidden()
    assert page.locator("main img").evaluate_all("(all) => all.every((it) => it.naturalWidth)")
    open_case(page, "starter", "peers.planted.contagion", "q2")
    expect(page.locator("main")).to_be_hidden()
