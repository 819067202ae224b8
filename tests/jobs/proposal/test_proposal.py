"""Every proposed file is run as it is, with all its jobs, on a real server."""

import random
import tomllib
from contextlib import closing

import pytest

import neolink as nl
from neolink.errors import InputError
from neolink.jobs.proposal import propose, schema_sample
from neolink.neo4j.connection import Connection
from neolink.neo4j.quoting import quote
from tests.neo4j.helpers import snapshot


@pytest.fixture
def kept_schema():
    return ("neolink_job_name",)


@pytest.fixture
def make(cypher):
    return Maker(cypher)


class Maker:
    """Nodes by their first label and number, and links between those."""

    def __init__(self, cypher):
        self.cypher, self.ids, self.random = cypher, {}, random.Random(0)

    def nodes(self, labels, count, values=lambda i: {"id": i}):
        labels = [labels] if isinstance(labels, str) else labels
        rows = self.cypher(
            f"UNWIND $rows AS row CREATE (n:{':'.join(map(quote, labels))}) SET n = row "
            "RETURN elementId(n) AS id",
            rows=[values(i) for i in range(count)],
        )
        self.ids.setdefault(labels[0], []).extend(row["id"] for row in rows)

    def links(self, start, name, end, pairs, values=lambda i: {}):
        self.cypher(
            "UNWIND $rows AS row MATCH (a) WHERE elementId(a) = row[0] "
            "MATCH (b) WHERE elementId(b) = row[1] "
            f"CREATE (a)-[r:{quote(name)}]->(b) SET r = row[2]",
            rows=[
                [self.ids[start][a], self.ids[end][b], values(i)] for i, (a, b) in enumerate(pairs)
            ],
        )

    def pairs(self, count, sources, targets, keep=lambda a, b: True):
        every = [(a, b) for a in range(sources) for b in range(targets) if keep(a, b)]
        return self.random.sample(every, count)

    def friends(self, values=lambda i: {}, people=lambda i: {"id": i}):
        self.nodes("Person", 60, people)
        self.links("Person", "KNOWS", "Person", self.pairs(200, 60, 60, int.__lt__), values)


def proposed(driver, write=True):
    """The text and its jobs, after they have run."""
    with closing(Connection(driver)) as connection:
        text = propose(connection)
    jobs = tomllib.loads(text)["jobs"]
    run(driver, jobs, write)
    return text, jobs


def run(driver, jobs, write=True):
    for name, job in jobs.items():
        with nl.Neo4j(driver, job=name, **job) as db:
            summary = nl.run(db, write=write, score="rp3beta", measures=["degree"])
        assert not write or summary.written.suggestions.created


def test_a_social_network_gets_its_blocks_tenant_and_time(driver, cypher, make):
    def person(i):
        return {"id": i, "name": f"p{i}", "space": f"t{i // 40}", "city": f"c{i % 3}"}

    make.nodes(["Person", "Entity"], 70, person)
    make.nodes(["Person", "Entity", "Admin"], 10, lambda i: person(70 + i))
    make.nodes(["Company", "Entity"], 5)
    follows = make.pairs(600, 80, 80, lambda a, b: a != b and a // 40 == b // 40)
    make.links("Person", "FOLLOWS", "Person", follows, lambda i: {"since": 2000 + i % 20})
    make.links("Person", "WORKS_AT", "Company", [(i, i % 5) for i in range(80)])
    for name, pair in {"BLOCKED": (1, 2), "hasMuted": (71, 72), "MEIDET": (5, 6)}.items():
        make.links("Person", name, "Person", [pair])
    before = snapshot(cypher, jobs=True)
    propose(Connection(driver))
    assert snapshot(cypher, jobs=True) == before
    text, jobs = proposed(driver)
    assert jobs == {
        "follows": {
            **{"label": "Person", "rel": "FOLLOWS", "key": "id", "directed": True},
            **{"time": "since", "within": "space", "context": ["WORKS_AT"]},
            "exclude": ["BLOCKED", "hasMuted"],
        }
    }
    assert '# exclude = ["BLOCKED", "hasMuted", "MEIDET"]' in text
    assert 'within = "city"' not in text


@pytest.mark.parametrize("names", [("BOUGHT", "CARTED", "VIEWED"), ("购买", "加购", "浏览")])
def test_a_shop_predicts_the_end_of_its_funnel(driver, make, names):
    bought, carted, viewed = names
    make.nodes("Customer", 50)
    make.nodes("Product", 40, lambda i: {"sku": f"s{i}", "stock": i % 4, "price": i + 0.5})
    make.nodes("Category", 4)
    views = make.pairs(600, 50, 40)
    make.links("Customer", viewed, "Product", views, lambda i: {"x": 1_600_000_000 + i})
    make.links("Customer", carted, "Product", views[:350])
    purchases = views[:150] + views[:30]
    make.links(
        "Customer", bought, "Product", purchases, lambda i: {"x": 17e8 + i, "stars": 1 + i % 5}
    )
    make.links("Product", "IN_CATEGORY", "Category", [(i, i % 4) for i in range(40)])
    text, jobs = proposed(driver)
    assert list(jobs.values()) == [
        {
            **{"label": "Customer", "rel": bought, "target_label": "Product", "key": "id"},
            **{"target_key": "sku", "time": "x"},
            "context": sorted([carted, viewed, "IN_CATEGORY"]),
        }
    ]
    assert '# target_where = "n.`stock` > 0"' in text
    assert "# include_linked = true" in text
    assert '# rel_where = "r.`stars` > 3"' in text
    assert f"Dated by x: {viewed}" in text.replace("\n# ", " ")
    # The alternatives run beside it, once their comment signs are gone.
    blocks = (block.partition("\n# [")[2] for block in text.split("\n\n")[2:])
    others = tomllib.loads("\n".join("[" + block.replace("\n# ", "\n") for block in blocks))["jobs"]
    assert {job["rel"] for job in others.values()} >= {carted, viewed}
    run(driver, others)


@pytest.mark.parametrize("names", [("Author", "WROTE", "Paper"), ("甲", "乙", "丙")])
def test_small_dated_groups_link_their_members(driver, make, names):
    author, wrote, paper = names
    make.nodes(author, 50)
    make.nodes(paper, 60, lambda i: {"year": 1990 + i % 30})
    teams = [(a, p) for p in range(60) for a in make.random.sample(range(50), 3)]
    make.links(author, wrote, paper, teams)
    assert list(proposed(driver)[1].values()) == [
        {"label": author, "rel": wrote, "via": paper, "key": "id", "time": "year"}
    ]


def test_a_type_that_restates_the_links_is_no_context(driver, cypher, make):
    make.nodes("Author", 50)
    make.nodes("Paper", 60)
    teams = [(a, p) for p in range(60) for a in make.random.sample(range(50), 3)]
    make.links("Author", "WROTE", "Paper", teams)
    cypher("MATCH (a)-[:WROTE]->()<-[:WROTE]-(b) WHERE a.id < b.id CREATE (a)-[:COAUTHOR]->(b)")
    text, jobs = proposed(driver)
    assert len(jobs) == 1
    assert "context" not in jobs.popitem()[1]
    assert '# context = ["WROTE"]' in text
    assert '# context = ["COAUTHOR"]' in text


@pytest.mark.parametrize("names", [("PLACED", "Order", "CONTAINS"), ("甲", "乙", "丙")])
def test_orders_link_customers_to_products(driver, make, names):
    placed, order, contains = names
    for label in ("Customer", "Product"):
        make.nodes(label, 40, lambda i: {"id": i, "shop": i % 2})
    make.nodes(order, 120, lambda i: {"at": f"2024-03-{i % 28 + 1:02}T10:00:00Z"})
    make.links("Customer", placed, order, [(i % 40, i) for i in range(120)])
    make.links(order, contains, "Product", make.pairs(300, 120, 40, lambda a, b: a % 2 == b % 2))
    assert list(proposed(driver)[1].values()) == [
        {
            **{"label": "Customer", "rel": placed, "via": order, "target_rel": contains},
            **{"target_label": "Product", "key": "id", "target_key": "id"},
            **{"time": "at", "within": "shop"},
        }
    ]


def test_two_products_and_earlier_jobs_do_not_collide(driver, make):
    make.friends()
    make.nodes("Product", 30)
    make.links("Person", "BOUGHT", "Product", make.pairs(150, 60, 30))
    make.links("Person", "DISMISSED", "Person", make.pairs(300, 60, 60))
    old = {"label": "Person", "rel": "KNOWS", "key": "id"}
    run(driver, {"old": old | {"prefix": "weight_", "suggested_type": "MAY_KNOW"}})
    assert list(proposed(driver)[1]) == ["knows", "bought"]
    text, jobs = proposed(driver)
    assert list(jobs) == ["knows_2", "bought_2"]
    assert jobs["knows_2"]["context"] == ["BOUGHT"]
    for ours in ("SUGGESTED", "MAY_KNOW", "DISMISSED", "NeolinkJob", "weight_", "nl_jaccard"):
        assert ours not in text


def test_names_stay_text(driver, make):
    odd = "专 \"q\" 'a' `b` #\n[jobs.x]\r\t\x1b\x7f\u2028\U000e0001"
    label, rel, key, time, block = (f"{start} {odd}" for start in ("A", "R", "k", "t", "BLOCKS"))
    make.nodes(label, 40, lambda i: {key: i, "back\\slash": i})
    make.links(label, rel, label, make.pairs(150, 40, 40, int.__lt__), lambda i: {time: 1900 + i})
    make.links(label, block, label, [(0, 1)])
    text, jobs = proposed(driver)
    assert list(jobs.values()) == [
        {
            "label": label,
            "rel": rel,
            "key": key,
            "directed": False,
            "time": time,
            "exclude": [block],
        }
    ]
    assert text.replace("\n", "").isprintable()
    assert "cannot be used: 'back" in text


def test_faults_that_the_sample_misses_are_not_proposed(driver, make, monkeypatch):
    monkeypatch.setattr(schema_sample, "_SAMPLE", 20)
    make.friends(
        lambda i: {"since": "soon" if i == 150 else f"2024-01-{i % 28 + 1:02}", "weight": 198 - i},
        lambda i: {"id": min(i, 58), "uid": i or "0", "name": f"p{i}" if i != 31 else None},
    )
    text, jobs = proposed(driver)
    assert jobs["knows"]["key"] == "name"
    assert jobs["knows"].keys() == {"label", "rel", "key", "where", "directed"}
    assert '# time = "since"' in text
    assert "'soon'" in text


def test_a_constraint_settles_the_key_and_a_leaky_tenant_is_left_to_the_user(driver, cypher, make):
    cypher("CREATE CONSTRAINT FOR (n:Person) REQUIRE n.mail IS UNIQUE")
    make.nodes("Person", 60, lambda i: {"id": i, "mail": f"m{i}", "town": i // 20})
    pairs = make.pairs(180, 60, 60, lambda a, b: a < b and a // 20 == b // 20)
    pairs += make.pairs(20, 60, 60, lambda a, b: a // 20 < b // 20)
    make.links("Person", "MET", "Person", pairs + [pair[::-1] for pair in pairs])
    text, jobs = proposed(driver)
    assert jobs == {"met": {"label": "Person", "rel": "MET", "key": "mail", "directed": False}}
    assert '# within = "town"' in text


def test_a_tenant_is_found_among_more_tenants_than_the_sample_has_nodes(driver, make, monkeypatch):
    monkeypatch.setattr(schema_sample, "_SAMPLE", 20)
    make.nodes("Person", 300, lambda i: {"id": i, "home": i // 6})
    pairs = [(i, i // 6 * 6 + (i + 1) % 6) for i in range(300)]
    make.links("Person", "KNOWS", "Person", pairs)
    assert proposed(driver)[1]["knows"]["within"] == "home"


def test_without_a_key_the_file_says_how_to_add_one(driver, cypher, make):
    make.friends(people=lambda i: {"name": f"p{i // 2}", "height": 1.5 + i / 100})
    text, jobs = proposed(driver, write=False)
    assert "key" not in jobs["knows"]
    statement = "MATCH (n:`Person`) SET n.uid = randomUUID()"
    assert f"\n#   {statement}\n" in text
    cypher(statement)
    assert proposed(driver)[1]["knows"]["key"] == "uid"


@pytest.mark.parametrize("content", ["RETURN 1", "CREATE (a:A)-[:LOOP]->(a), ()-[:R]->()"])
def test_a_database_without_links_is_an_error(driver, cypher, content):
    cypher(content)
    with pytest.raises(InputError, match=r"no relationships.*neolink load"):
        propose(Connection(driver))
