"""The HTML report in headless Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def report(browser, bauml, tmp_path):
    """Opens the report on a model. In the end, it must have raised no error and fetched nothing."""
    page, noise, path = browser.new_page(), [], tmp_path / "report.html"
    page.on("pageerror", lambda error: noise.append(error))
    page.on("console", lambda message: noise.append(message.text))
    page.on("request", lambda request: request.url == path.as_uri() or noise.append(request.url))

    def open_report(model):
        bauml("check", model, "--html", path, codes=(0, 1))
        page.goto(path.as_uri())
        return page

    yield open_report
    assert noise == []


def check(page, name):
    return page.locator(".check").filter(has=page.locator("summary code").get_by_text(name, exact=True))


def shown(element, selector):
    return element.locator(selector).locator("visible=true")


def test_a_witness_is_stepped_through_by_keyboard(report):
    page = report("examples/bicing.bauml")
    failure = check(page, "query:blacklistedUserRents")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(shown(failure, ".stage")).to_have_count(0)
    page.keyboard.press("Enter")
    expect(shown(failure, "td").filter(has_text="bicycle1")).to_have_count(0)

    page.keyboard.press("ArrowRight")
    expect(shown(failure, "tr.added").first).to_contain_text("Available")
    page.keyboard.press("ArrowRight")
    expect(shown(failure, "h3")).to_contain_text("PickUpBicycle(b = bicycle1, u = user1)")
    expect(shown(failure, "td.new").first).to_have_text("InUse")
    expect(shown(failure, ".node.changed")).to_contain_text("InUse")
    expect(shown(failure, ".node.added")).to_contain_text("BicycleRental")

    failure.get_by_role("button", name="Back").click()
    expect(shown(failure, "h3")).to_contain_text("RegisterNewBicycle")


def test_every_witness_opens_even_if_checks_share_it(report):
    page = report("examples/bicing.bauml")
    page.evaluate("document.querySelectorAll('details').forEach((details) => { details.open = true; })")
    expect(page.locator(".check .stepper")).to_have_count(43)
    assert page.locator("[data-same-as]").count() > 0


def test_dead_elements_are_marked_and_the_proof_is_shown(report, tmp_path):
    (tmp_path / "dead.bauml").write_text("class Live  class Dead { n : Integer  constraint low: n < 0  constraint high: n > 0 }")
    page = report(tmp_path / "dead.bauml")
    expect(page.locator("figure .node.dead .title")).to_have_text(["Dead"])
    expect(check(page, "live:Dead").locator("mark")).to_contain_text(["low", "high"])


def test_tokens_play_on_a_workflow(report, tmp_path):
    (tmp_path / "flow.bauml").write_text("workflow W { fork f merge m start -> f -> a -> m -> c -> end f -> b -> m }")
    failure = check(report(tmp_path / "flow.bauml"), "safe:W")
    expect(shown(failure, ".token")).to_have_count(1)
    start = shown(failure, ".token").bounding_box()
    failure.locator("button.step").last.click()
    expect(shown(failure, ".token")).to_have_text("2")
    assert shown(failure, ".token").bounding_box()["y"] > start["y"]


def test_names_stay_text(report):
    page = report("tests/outside/odd-names.bauml")
    failure = check(page, "query:<i>moved</i>")
    failure.locator("button.step").last.click()
    expect(shown(failure, "td.new")).to_have_text("注文 & <b>")
    expect(shown(failure, "th").first).to_have_text("<script>window.broken = 2</script>")
    assert page.evaluate("window.broken") is None
    assert (page.locator("script").count(), page.locator("img, i").count()) == (1, 0)
