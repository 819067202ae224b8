"""The Cypher library on graphs small enough to check on paper."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

from neolink.errors import InputError
from neolink.neo4j import Neo4j, queries
from neolink.neo4j.selection import Selection

# Two triangles, 1-2-3 and 4-5-6, with the bridge 3-4, and 7 and 8 apart. 1-2 is stored twice.
PEOPLE = """
UNWIND [[1, 2, 0], [2, 2, 0], [3, 3, 0], [4, 3, 1], [5, 2, 1], [6, 2, 1], [7, 0, 2], [8, 0, 3]] AS p
CREATE (:Person {id: p[0], nl_degree: p[1], nl_cluster: p[2], nl_pagerank: p[0] / 36.0})
WITH count(*) AS _
UNWIND [[1, 2, 1, 0.3, 0.9], [2, 1, 1, 0.3, 0.9], [3, 1, 1, 0.25, 1.4], [2, 3, 1, 0.25, 1.4],
        [3, 4, 0, 0.0, 0.0], [4, 5, 1, 0.25, 1.4], [4, 6, 1, 0.25, 1.5], [5, 6, 1, 0.3, 0.9]] AS k
MATCH (a:Person {id: k[0]}), (b:Person {id: k[1]})
CREATE (a)-[:KNOWS {nl_common_neighbors: k[2], nl_jaccard: k[3], nl_adamic_adar: k[4]}]->(b)
WITH count(*) AS _
UNWIND [[1, 5, 2, 0.5], [1, 4, 1, 0.8], [1, 6, 3, 0.4], [1, 7, 4, 0.1], [4, 1, 1, 0.7],
        [5, 1, 1, 0.6]] AS s
MATCH (a:Person {id: s[0]}), (b:Person {id: s[1]})
CREATE (a)-[:SUGGESTED {rank: s[2], score: s[3], job: 'Person-KNOWS', basis: 'links',
                        common_neighbors: 1, jaccard: 0.25, adamic_adar: 0.9, paths: 2}]->(b)
WITH count(*) AS _
MATCH (a:Person {id: 1}), (b:Person {id: 8})
CREATE (a)-[:SUGGESTED {rank: 1, score: 1.0}]->(b),
       (a)-[:SUGGESTED {rank: 1, score: 1.0, job: 'another'}]->(b),
       (:NeolinkJob {name: 'Person-KNOWS', nodes: 8, edges: 8,
                     finished_at: datetime() - duration('PT90M')})
"""
# For each query: its parameters, the columns to compare, and their rows. Writers come last.
ANSWERS = {
    "suggestions": ({"key": 1}, "suggestion rank", [(4, 1), (5, 2), (6, 3), (7, 4)]),
    "mutual_neighbors": ({"key": 1, "other": 4}, "neighbor degree", [(3, 3)]),
    "paths": ({"key": 1, "other": 4}, "first_step second_step", [(2, 3)]),
    "mutual_suggestions": ({}, "source target score", [(1, 4, 0.7), (1, 5, 0.5)]),
    "central": ({"measure": "degree", "limit": 3}, "key value", [(3, 3), (4, 3), (1, 2)]),
    "influencers": ({"limit": 2}, "key degree", [(8, 0), (7, 0)]),
    "brokers": ({}, "key cluster other_clusters", [(3, 0, 1), (4, 1, 1)]),
    "strongest_ties": ({"limit": 5}, "source target", [(4, 6), (1, 3), (2, 3), (4, 5), (1, 2)]),
    "weakest_ties": ({"limit": 2}, "source target jaccard", [(3, 4, 0.0), (1, 3, 0.25)]),
    "freshness": ({}, "hours_ago nodes running", [(pytest.approx(1.5, abs=0.1), 8, False)]),
    "accept": ({"key": 1, "other": 4}, "source target", [(1, 4)]),
    "dismiss": ({"key": 1, "other": 5}, "source target", [(1, 5)]),
}
CYPHER = Path(__file__).parents[3] / "cypher"
PERSON = {"label": "Person", "rel": "KNOWS", "key": "id"}
SHOP = {**PERSON, "target_label": "Item", "target_key": "sku", "job": "Person-KNOWS"}


def columns(rows, names):
    return [tuple(row[name] for name in names.split()) for row in rows]


@pytest.fixture
def ask(driver):
    """`ask(selection, query, columns, **params)`. One column gives a flat list."""

    def run(selection, name, names, directed=False, include_linked=False, **params):
        db = Neo4j(driver, **selection)
        options = {"directed": directed, "include_linked": include_linked, "write": True}
        rows = columns(queries.get(name).run(db, params, **options), names)
        return rows if " " in names else [row[0] for row in rows]

    return run


@pytest.fixture
def link(cypher):
    """`link("KNOWS", (1, 2), ...)` joins the nodes with those `name`s, or else those keys."""

    def create(kind, *pairs):
        cypher(
            "UNWIND $pairs AS pair MATCH (a), (b) "
            "WHERE coalesce(a.name, a.id) = pair[0] AND coalesce(b.name, b.id) = pair[1] "
            f"CREATE (a)-[:{kind}]->(b)",
            pairs=pairs,
        )

    return create


def suggestion(rank):
    return f"SUGGESTED {{job: 'Person-KNOWS', rank: {rank}, score: 0.5}}"


def test_the_listing_matches_the_files_and_the_manual():
    assert sorted(queries.library()) == sorted([*ANSWERS, "similar", "basket"])
    manual = (Path(__file__).parents[3] / "docs" / "queries.md").read_text("utf-8")
    for name, query in queries.library().items():
        assert f"| `{name}` |" in manual
        assert {one.name for one in query.parameters} == set(re.findall(r"\$(\w+)", query.text))
        assert query.writes == (name in ("accept", "dismiss"))
    defaults = {one.name: one.default for one in queries.get("central").parameters}
    assert defaults == {"measure": "pagerank", "limit": 10}
    with pytest.raises(InputError, match="Did you mean 'brokers'"):
        queries.get("broker")


def test_the_files_are_the_renderings_of_the_templates():
    """To renew one: neolink query NAME > cypher/NAME.cypher"""
    files = {path.stem: path.read_text("utf-8") for path in CYPHER.glob("*.cypher")}
    assert files == {name: query.text for name, query in queries.library().items()}


def test_each_file_answers_as_it_is(cypher, driver):
    cypher(PEOPLE)
    for name, (params, names, expected) in ANSWERS.items():
        query = queries.get(name)
        defaults = {one.name: one.default for one in query.parameters}
        given = defaults | params
        if "limit" in given:  # As JavaScript sends it.
            given["limit"] = float(given["limit"])
        rows, summary, _ = driver.execute_query(query.text, given)
        assert columns(rows, names) == expected, name
        assert (summary.query_type != "r") == query.writes
        assert "DEPRECATION" not in {one.raw_classification for one in summary.gql_status_objects}


def test_each_query_answers_the_same_under_awkward_names(cypher, ask):
    """Among them are the files' own names in other roles."""
    renamed = {
        "Person ": "`专题 ``A``` ",
        "'Person-KNOWS'": "'Ann\\'s // job\n:Person'",
        ":KNOWS": ":`DISMISSED`",
        ":SUGGESTED": ":`:KNOWS]-`",
        "{id:": "{`u.id`:",
    }
    text = re.sub("|".join(map(re.escape, renamed)), lambda match: renamed[match[0]], PEOPLE)
    cypher(re.sub(r"nl_(\w+)", r"`nl_'v1.\1`", text))
    selection = {
        "label": "专题 `A`",
        "rel": "DISMISSED",
        "key": "u.id",
        "job": "Ann's // job\n:Person",
        "prefix": "nl_'v1.",
        "suggested_type": ":KNOWS]-",
        "dismissed_type": "NOT NOW",
    }
    for name, (params, names, expected) in ANSWERS.items():
        assert ask(selection, name, names, **params) == expected, name
    assert ask(selection, "suggestions", "suggestion", key=1) == [6, 7]
    assert cypher("MATCH ()-[r:`NOT NOW`]->() RETURN count(r) AS n") == [{"n": 1}]


def test_links_dismissals_and_blocks_hold_at_once(cypher, ask, link):
    cypher(PEOPLE)
    link("DISMISSED", (4, 1))
    link("MUTED", (1, 7))
    assert ask(PERSON, "suggestions", "suggestion", key=1) == [4, 5, 6, 7]
    assert ask(PERSON, "mutual_suggestions", "target") == [5]
    link("DISMISSED", (1, 4))
    link("KNOWS", (5, 1))
    link("BLOCKED", (6, 1))
    assert ask(PERSON, "suggestions", "suggestion", key=1, limit=1) == [7]
    assert ask(PERSON, "suggestions", "suggestion", key=1, include_linked=True) == [5, 7]
    assert ask({**PERSON, "exclude": ["MUTED", "BLOCKED"]}, "suggestions", "rank", key=1) == []
    assert ask(PERSON, "mutual_suggestions", "target") == []
    assert ask(PERSON, "accept", "target", key=1, other=6) == []


def test_accept_and_dismiss_change_only_their_pair_and_are_safe_to_repeat(cypher, ask):
    cypher(PEOPLE)
    everything = "MATCH (a)-[r]->(b) RETURN a.id AS a, type(r) AS type, b.id AS b, r.job AS job"
    before = columns(cypher(everything), "a type b job")
    for _ in range(2):
        ask(PERSON, "accept", "target", key=1, other=4)
        ask(PERSON, "accept", "target", key=1, other=8)
        ask(PERSON, "dismiss", "target", key=1, other=5)
        ask(PERSON, "dismiss", "target", key=1, other=8)
    gone = [(a, "SUGGESTED", b, "Person-KNOWS") for a, b in [(1, 4), (4, 1), (1, 5)]]
    new = [(1, "KNOWS", 4, None), (1, "DISMISSED", 5, None), (1, "DISMISSED", 8, None)]
    after = columns(cypher(everything), "a type b job")
    assert sorted(map(str, after + gone)) == sorted(map(str, before + new))


def test_a_reader_beside_a_writer_sees_only_whole_entries(cypher):
    cypher("UNWIND range(0, 150) AS id CREATE (:Person {id: id})")
    replace = """
        MATCH (u:Person {id: 0}) CALL (u) { MATCH (u)-[s:SUGGESTED]->() DELETE s }
        MATCH (v:Person) WHERE v.id > 0
        CREATE (u)-[:SUGGESTED {job: 'Person-KNOWS', rank: v.id, score: 0.5, basis: 'links',
                                reason: 'popular', because: [],
                                common_neighbors: 1, jaccard: 0.1, adamic_adar: 0.2, paths: 3}]->(v)
    """
    cypher(replace)
    rows = cypher(queries.get("suggestions").text, key=0, limit=300)
    assert len(rows) == 150
    with ThreadPoolExecutor() as pool:
        writer = pool.submit(lambda: [cypher(replace) for _ in range(40)])
        while not writer.done():
            rows += cypher(queries.get("suggestions").text, key=0, limit=300)
        writer.result()
    assert [row for row in rows if None in row.values()] == []


def test_a_directed_selection_follows_the_arrows(cypher, ask, link):
    cypher(PEOPLE)
    link("KNOWS", (6, 1), (1, 7))

    def directed(*arguments, **params):
        return ask(PERSON, *arguments, directed=True, **params)

    assert directed("suggestions", "suggestion", key=1) == [4, 5, 6]
    assert directed("mutual_neighbors", "neighbor", key=1, other=4) == [6, 3]
    assert directed("paths", "first_step second_step", key=1, other=4) == [(2, 3)]
    assert directed("paths", "first_step", key=4, other=2) == [6]
    assert directed("weakest_ties", "source target", limit=3) == [(3, 4), (2, 3), (3, 1)]
    assert directed("mutual_suggestions", "source target") == [(1, 4), (1, 5)]
    assert directed("accept", "target", key=1, other=6) == [6]
    assert directed("accept", "target", key=1, other=4) == [4]
    assert directed("suggestions", "suggestion", key=1) == [5]
    assert directed("suggestions", "suggestion", key=4) == [1]


@pytest.fixture
def shop(cypher, link):
    """Users u1..u3 and items i1..i3 with the same keys. u1 is suggested i2 and i3."""
    cypher("""
        UNWIND [1, 2, 3] AS n
        CREATE (:Person {id: n, name: 'u' + n, nl_pagerank: n / 10.0, nl_cluster: 1}),
               (:Item {sku: n, id: 9, name: 'i' + n, nl_pagerank: n / 11.0, nl_cluster: n}),
               (:Order {name: 'o' + n})
    """)
    link(suggestion(1), ("u1", "i2"))
    link(suggestion(2), ("u1", "i3"))


def test_users_and_items(cypher, ask, link, shop):
    link("KNOWS {nl_jaccard: 0.0, nl_katz: 0.2}", ("u1", "i1"), ("i1", "u2"))
    link("KNOWS {nl_jaccard: 0.0, nl_katz: 0.1}", ("u2", "i2"))
    assert ask(SHOP, "suggestions", "suggestion", key=1) == [2, 3]
    assert ask(SHOP, "paths", "first_step second_step", key=1, other=2) == [(1, 2)]
    assert ask(SHOP, "central", "key labels", limit=2) == [(3, ["Person"]), (3, ["Item"])]
    assert ask(SHOP, "weakest_ties", "source target") == [(2, 2), (1, 1), (2, 1)]
    assert ask(SHOP, "brokers", "key other_clusters") == [(2, 1)]
    assert ask(SHOP, "accept", "source target", key=1, other=2) == [(1, 2)]
    assert cypher("MATCH ({name: 'u1'})-[:KNOWS]->(i:Item {sku: 2}) RETURN i.name AS n") == [
        {"n": "i2"}
    ]
    link("KNOWS", ("i3", "u1"))
    assert ask(SHOP, "suggestions", "suggestion", key=1, include_linked=True) == [3]
    cypher("CREATE (:NeolinkJob {name: 'Person-KNOWS'})")
    assert ask(SHOP, "suggestions", "suggestion", key=1) == []
    assert ask(SHOP, "dismiss", "source target", key=1, other=1) == [(1, 1)]


def test_purchases_through_orders(ask, link, shop):
    link("PLACED", ("u1", "o1"), ("u2", "o2"))
    link("CONTAINS", ("o1", "i1"), ("o2", "i1"), ("o2", "i2"))
    orders = {**SHOP, "rel": "PLACED", "via": "Order", "target_rel": "CONTAINS"}
    assert ask(orders, "paths", "first_step second_step", key=1, other=2) == [(1, 2)]
    link("CONTAINS", ("o1", "i3"))
    assert ask(orders, "suggestions", "suggestion", key=1) == [2]
    assert ask({**orders, "max_group": 1}, "suggestions", "suggestion", key=1) == [2, 3]


def test_coauthors_and_the_groups_that_the_job_skips(cypher, ask, link):
    cypher(PEOPLE)
    cypher("UNWIND ['p', 'q', 'r'] AS name CREATE (:Paper {name: name})")
    link("WROTE", (1, "p"), (2, "p"), (2, "p"), (2, "q"), (4, "q"), (1, "r"), (5, "r"), (6, "r"))
    papers = {**PERSON, "rel": "WROTE", "via": "Paper", "job": "Person-KNOWS"}
    assert ask(papers, "suggestions", "suggestion", key=1) == [4, 7]
    assert ask(papers, "mutual_neighbors", "neighbor", key=1, other=4) == [2]
    assert ask(papers, "mutual_neighbors", "neighbor", key=1, other=5) == [6]
    assert ask(papers, "paths", "first_step second_step", key=5, other=4) == [(1, 2)]
    assert ask({**papers, "max_group": 2}, "suggestions", "suggestion", key=1) == [4, 5, 6, 7]
    grow = "MATCH (r {name: 'r'}) UNWIND $ids AS id CREATE (:Person {id: id})-[:WROTE]->(r)"
    cypher(grow, ids=list(range(100, 238)))  # 141 authors make 9,870 links, and 142 make 10,011.
    assert ask(papers, "suggestions", "suggestion", key=1) == [4, 7]
    cypher(grow, ids=[238])
    assert ask(papers, "suggestions", "suggestion", key=1) == [4, 5, 6, 7]


def test_two_recipients_of_one_message_are_not_linked(cypher, ask, link):
    cypher(PEOPLE)
    cypher("UNWIND ['m', 'n'] AS name CREATE (:Mail {name: name})")
    link("SENT", (4, "m"), (1, "n"))
    link("TO", ("m", 1), ("m", 5), ("n", 6))
    mail = {**PERSON, "rel": "SENT", "via": "Mail", "target_rel": "TO", "job": "Person-KNOWS"}
    assert ask(mail, "suggestions", "suggestion", key=1) == [5, 7]
    assert ask(mail, "suggestions", "suggestion", key=1, directed=True) == [4, 5, 7]
    assert ask(mail, "mutual_neighbors", "neighbor", key=1, other=5, directed=True) == [4]


def test_several_labels_and_types(cypher, ask, link):
    cypher(PEOPLE)
    cypher("MATCH (n:Person) WHERE n.id > 3 REMOVE n:Person SET n:Bot")
    link("LIKES", (5, 1))
    both = {"label": ["Person", "Bot"], "rel": ["KNOWS", "LIKES"], "key": "id"}
    both["job"] = "Person-KNOWS"
    assert ask(both, "suggestions", "suggestion", key=1) == [4, 6, 7]
    assert len(ask(both, "weakest_ties", "jaccard")) == 7


def test_the_queries_read_what_a_job_writes(cypher, driver, ask):
    cypher("CREATE (:Person {id: 'a'})-[:KNOWS]->(:Person {id: 'b'})-[:KNOWS]->(:Person {id: 'c'})")
    Neo4j(driver, **PERSON).write(
        nodes=pd.DataFrame({"pagerank": [0.2, 0.6, 0.2]}, index=list("abc")),
        suggestions=pd.DataFrame({"source": ["a"], "target": ["c"], "score": [0.5], "rank": [1]}),
    )
    assert ask(PERSON, "suggestions", "suggestion score", key="a") == [("c", 0.5)]
    assert ask(PERSON, "suggestions", "suggestion", key="b") == []
    assert ask(PERSON, "influencers", "key") == ["b", "a", "c"]
    assert ask(PERSON, "freshness", "nodes edges running") == [(3, 2, False)]
    with Neo4j(driver, **PERSON).job():
        assert ask(PERSON, "freshness", "running") == [True]
    with pytest.raises(InputError, match="Did you mean 'nl_pagerank'"):
        ask(PERSON, "central", "key", measure="page_rank")
    with pytest.raises(InputError, match="no written node property 'nl_community'"):
        ask(PERSON, "brokers", "key")


def test_typed_parameters_and_mistakes(cypher, driver, ask):
    cypher(PEOPLE)
    assert ask(PERSON, "suggestions", "suggestion", key="1", limit="2") == [4, 5]
    cypher("CREATE (:Person {id: 8})")
    for selection, params, message in [
        (PERSON, {}, "needs the parameter 'key'"),
        (PERSON, {"key": 1, "limt": 1}, "Did you mean 'limit'"),
        (PERSON, {"key": 1, "limit": "-1"}, "limit must be"),
        (PERSON, {"key": "01"}, "no 'Person' with the 'id' '01'"),
        (PERSON, {"key": 8}, "2 nodes have"),
        ({**PERSON, "label": "Persn"}, {"key": 1}, "Did you mean 'Person'"),
        ({**PERSON, "job": "Person-KNOW"}, {"key": 1}, "Did you mean 'Person-KNOWS'"),
    ]:
        with pytest.raises(InputError, match=message):
            ask(selection, "suggestions", "rank", **params)
    with pytest.raises(InputError, match="same node"):
        ask(PERSON, "dismiss", "target", key=1, other="1")
    with pytest.raises(InputError, match="--write"):
        queries.get("dismiss").run(Neo4j(driver, **PERSON), {"key": 1, "other": 4})
    assert cypher("MATCH ()-[r:DISMISSED]->() RETURN r") == []


def test_a_selection_by_cypher_still_has_its_lists(cypher, ask, link):
    cypher(PEOPLE)
    link("BLOCKED", (4, 1))
    own = "MATCH (a)-[:KNOWS]->(b) RETURN a.id AS source, b.id AS target"
    selection = {"label": "Person", "key": "id", "cypher": own, "job": "Person-KNOWS"}
    assert ask(selection, "suggestions", "suggestion", key=1) == [5, 6, 7]


@pytest.mark.parametrize(
    ("options", "name", "message"),
    [
        ({"key": None}, "suggestions", "needs a key"),
        ({"target_label": "Item"}, "mutual_neighbors", "'paths'"),
        ({"via": "Paper"}, "accept", "not paths through via"),
        ({"via": "Paper"}, "weakest_ties", "not paths through via"),
        ({"rel": ["A", "B"]}, "accept", "one rel"),
        ({"cypher": "RETURN 1"}, "paths", "query of your own"),
    ],
)
def test_a_query_that_does_not_fit_the_selection_is_refused(options, name, message):
    with pytest.raises(InputError, match=message):
        queries.get(name).render(Selection(**PERSON | options))
