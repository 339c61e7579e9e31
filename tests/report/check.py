"""The HTML report, in Chromium."""

import json
import re
from pathlib import Path

import pytest
from onnx import helper
from playwright.sync_api import expect, sync_playwright

from tiny_models import HOSTILE, echo, hostile_names, model, value

SCREENSHOTS = Path(__file__).parents[2] / "build/report"
ROWS = "#nodes tbody tr:visible"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path="/usr/bin/chromium")


@pytest.fixture
def open_report(browser, ulna, tmp_path):
    """Every page must stay free of errors, dialogs and requests."""
    faults = []
    report = tmp_path / "report.html"

    def open_page(path, *flags, scheme="light", env=None):
        done = ulna("profile", path, "--threads", 1, "--seconds", 0.3, "--json", "--html", report, *flags, env=env)
        page = browser.new_page(viewport={"width": 1440, "height": 1090}, color_scheme=scheme, offline=True)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, faults.append)
        page.on("request", lambda request: request.url == report.as_uri() or faults.append(request.url))
        page.set_default_timeout(20_000)
        page.goto(report.as_uri())
        return page, json.loads(done.stdout)["nodes"]

    yield open_page
    assert [str(fault) for fault in faults] == []


def order_of(page):
    return page.eval_on_selector_all(ROWS, "rows => rows.map(row => Number(row.dataset.node))")


def is_in_view(page, index):
    box, frame = (page.locator(name).bounding_box() for name in (f'#graph [data-node="{index}"]', "#graph"))
    return all(0 <= box[at] - frame[at] <= frame[size] - box[size] for at, size in (("x", "width"), ("y", "height")))


@pytest.fixture
def detector(shared):
    return shared / "models/ultraface-rfb320-opset9/model.onnx"


def test_sorting(open_report, detector):
    page, nodes = open_report(detector)
    positions = range(len(nodes))
    assert order_of(page) == sorted(positions, key=lambda i: -nodes[i]["ms"])
    page.get_by_role("button", name="FLOPs").click()
    assert order_of(page) == sorted(positions, key=lambda i: -nodes[i]["flops"])
    page.get_by_role("button", name="FLOPs").click()
    assert order_of(page) == sorted(positions, key=lambda i: nodes[i]["flops"])
    page.get_by_role("button", name="#").click()
    assert order_of(page) == list(positions)


def test_search_filters_every_view(open_report, detector):
    page, nodes = open_report(detector)
    page.get_by_label("Search").fill("SOFTmax")
    wanted = [i for i, node in enumerate(nodes) if "Softmax" in node["op"]]
    assert order_of(page) == wanted and is_in_view(page, wanted[0])
    for view in ("#graph", "#strip", "#roofline"):
        expect(page.locator(f"{view} [data-node]:not(.unmatched)")).to_have_count(len(wanted))
    page.get_by_label("Search").fill("no such node")
    expect(page.locator("#count")).to_contain_text(f"0 of {len(nodes)}")
    page.get_by_label("Search").fill("")
    expect(page.locator(ROWS)).to_have_count(len(nodes))


def test_the_table_and_the_graph_are_linked(open_report, detector):
    page, nodes = open_report(detector)
    page.locator('tr[data-node="30"]').click()
    assert is_in_view(page, 30)
    expect(page.locator("#details-title")).to_have_text(nodes[30]["name"])
    feeder = nodes[30]["feeders"][0]
    page.get_by_role("button", name="Fit").click()
    assert all(is_in_view(page, index) for index in (0, len(nodes) - 1))
    page.locator(f'#graph [data-node="{feeder}"]').click()
    expect(page.locator("tr.chosen")).to_have_attribute("data-node", str(feeder))
    expect(page.locator("tr.chosen")).to_be_in_viewport()


def test_zooming_and_dragging(open_report, detector):
    page, _ = open_report(detector)
    node = page.locator("#graph .chosen")
    before = node.bounding_box()
    page.get_by_label("Zoom in").click()
    assert node.bounding_box()["width"] == pytest.approx(1.5 * before["width"], rel=0.01)
    node.hover()
    page.mouse.wheel(0, 400)
    page.wait_for_timeout(200)
    before = node.bounding_box()
    assert before["width"] < 120
    page.mouse.move(before["x"], before["y"])
    page.mouse.down()
    page.mouse.move(before["x"] + 40, before["y"] + 30)
    assert node.bounding_box()["x"] == pytest.approx(before["x"] + 40, abs=2)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_light_and_dark(open_report, detector, scheme):
    page, _ = open_report(detector, scheme=scheme)

    def is_dark():
        return int(re.search(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0]) < 128

    assert is_dark() == (scheme == "dark")
    page.screenshot(path=SCREENSHOTS / f"{scheme}.png")
    page.get_by_role("button", name="Light / dark").click()
    assert is_dark() != (scheme == "dark")


def test_two_thousand_nodes(open_report, save):
    """Like a deep transformer, it has residual connections, and a mask that every layer reads."""
    nodes = [helper.make_node("Softmax", ["t0"], ["mask"], "mask")]
    for i in range(700):
        nodes.append(helper.make_node("MatMul", [f"t{i}", "mask"], [f"a{i}"], f"layer {i}/product"))
        nodes.append(helper.make_node("Softmax", [f"a{i}"], [f"b{i}"], f"layer {i}/softmax"))
        nodes.append(helper.make_node("MatMul", [f"t{i}", f"b{i}"], [f"t{i + 1}"], f"layer {i}/mix"))
    page, steps = open_report(save("m", model(nodes, [value("t0", [8, 8])], [value("t700", [8, 8])])))
    assert len(steps) > 2000
    expect(page.locator("#graph [data-node]")).to_have_count(len(steps))
    page.get_by_label("Search").fill("654/mix")
    (found,) = order_of(page)
    assert steps[found]["name"] == "layer 654/mix" and is_in_view(page, found)
    page.get_by_label("Search").fill("")
    page.get_by_role("button", name="#").click()
    assert order_of(page) == list(range(len(steps)))
    page.screenshot(path=SCREENSHOTS / "large.png")


def test_names_stay_text(open_report, save):
    page, _ = open_report(save("<b>.onnx", hostile_names()))
    shown = HOSTILE.replace("\x1b", r"\u{1b}").replace("\n", r"\u{a}")
    assert page.locator("#details-title").text_content() == page.locator("td").nth(1).text_content() == shown
    assert page.locator("h1").text_content().endswith("<b>.onnx") and page.locator("img, b").count() == 0


def test_without_a_layout_or_without_nodes(open_report, save):
    page, _ = open_report(save("m", hostile_names()), env={"PATH": "/nowhere"})
    expect(page.locator("#no-graph")).to_be_visible()
    expect(page.locator(ROWS)).to_have_count(1)
    page, nodes = open_report(save("m", echo([2])))
    assert nodes == [] and "NaN" not in page.locator("body").inner_text()
