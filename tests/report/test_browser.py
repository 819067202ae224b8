import pandas as pd
import pytest

from neolink.report import shown_nodes
from tests.report.examples import HOSTILE, full_report, graph_of, report_of


def look_up(page, text):
    page.fill("#search", text)
    page.press("#search", "Enter")


def test_search_shows_the_neighbourhood_the_list_and_the_reasons(visit):
    page = visit(full_report().html)
    look_up(page, "ZOE")
    assert page.inner_text("#node h2") == "Zoë 1"
    assert set(page.locator("#node svg g text").all_text_contents()) == {
        "left",
        "right",
        "plain",
        "5",
    }
    first, second = page.locator("#node tbody tr").all_inner_texts()
    for part in ("1. plain", "2 mutual neighbours: right; left", "Jaccard 1.00", "0.750"):
        assert part in first
    assert "2. 5" in second
    assert "wider circle: plain" in second and "mutual friends" not in first
    assert page.locator("#map .focus .dashed").count() == 2
    page.click("#node tbody button >> nth=0")
    assert page.inner_text("#node h2") == "plain 2"
    page.fill("#search", "nobody")
    assert "No node" in page.inner_text("#matches")


@pytest.mark.parametrize("text", [HOSTILE, "<!--<script>", '"><img src=x> $data &lt;'])
def test_the_users_text_stays_text(visit, text):
    page = visit(full_report(text).html)
    assert page.title() == page.inner_text("h1") == text
    assert text in page.locator("#map .labels text").all_text_contents()
    look_up(page, text)
    assert page.inner_text("#node h2") == f"{text} 2"
    assert page.locator("b:text('x'), img").count() == 0
    assert page.locator("script").count() == 2


def test_hover_click_and_zoom(visit):
    page = visit(full_report().html)
    node = page.locator("#map .nodes > *").first
    node.hover()
    assert page.inner_text("#tip") == "right"
    node.click()
    assert page.inner_text("#node h2") == "right 4"
    whole = page.get_attribute("#map svg", "viewBox")
    page.click("#zoom-in")
    assert page.get_attribute("#map svg", "viewBox").split()[2] == "430"
    page.click("#reset")
    assert page.get_attribute("#map svg", "viewBox") == whole
    assert page.is_visible("#central")


def test_a_user_and_an_item_with_one_key_are_told_apart(visit):
    big = 2**53 + 1
    graph = graph_of([(big, big), (2, big), (2, 7)], bipartite=True)
    lists = pd.DataFrame({"source": [big], "target": [7], "score": [0.5], "paths": [1]})
    page = visit(report_of(graph, suggestions=lists).html)
    page.fill("#search", str(big))
    assert sorted(page.locator("#matches li").all_inner_texts()) == [f"{big} item", f"{big} user"]
    page.click("#matches li:has-text('user') button")
    assert "1 three-step path" in page.inner_text("#node tbody")


def test_a_node_outside_the_picture_is_found_with_its_directions(visit, monkeypatch):
    monkeypatch.setattr(shown_nodes, "MOST_DRAWN", 50)
    page = visit(report_of(graph_of([(i, i + 1) for i in range(99)], directed=True)).html)
    assert "A sample: 50 of" in page.inner_text("#summary")
    look_up(page, "98")
    assert "not in the picture" in page.inner_text("#node")
    assert page.locator("#node svg g text").all_text_contents() == ["97 →", "99 ←"]


def test_the_page_works_inside_a_notebook(visit):
    page = visit(full_report(HOSTILE)._repr_html_())
    frame = page.frame_locator("iframe")
    frame.locator("#search").fill("left")
    assert frame.locator("#matches").inner_text() == "left 3"
