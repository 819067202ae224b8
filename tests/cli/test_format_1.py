"""A job that release 8399a6e wrote has no rules on record, until a full run states them."""

from zlib import crc32

import pytest

from tests.cli.helpers import PEOPLE, on_one_version
from tests.neo4j.helpers import held, suggested
from tests.neo4j.write.test_ownership import write_as_format_1

pytestmark = [on_one_version, pytest.mark.usefixtures("driver", "neo4j_env")]
JOB = "--job Person-KNOWS"
TEAM = f"{PEOPLE} --where 'n.team = $t' --params t=1 --prefix '' --score jaccard"


def test_its_name_alone_serves_only_jobs_and_clean(cli, cypher):
    write_as_format_1(cypher)
    cypher("MATCH (j:NeolinkJob) SET j.finished_at = datetime() - duration('P9D')")
    assert "rules are not on record" in cli(f"suggest {TEAM} --write").out
    for command in ("run", "suggest", "evaluate", "query suggestions key=a", "query accept"):
        assert "did not record its rules" in cli(f"{command} {JOB}", code=4).err
    [job] = cli("jobs --json").json
    assert job["definition"] is None and job["hours_ago"] < 1
    cli(f"clean {JOB} --write")
    assert held(cypher, "degree") == {} and suggested(cypher) == []
    assert cypher("MATCH ()-[r]->() WHERE size(keys(r)) > 0 RETURN r") == []


def test_a_full_run_states_it_with_the_conditions_that_it_did_record(cli, cypher):
    write_as_format_1(cypher)
    for command in ("run", "suggest"):
        assert "would be dropped" in cli(f"{command} {PEOPLE} {JOB} --write", code=4).err
    done = cli(f"run {TEAM} --measures degree --scores jaccard --write --json").json
    assert done["written"]["nodes"] | {"updated": 2, "unchanged": 3} == done["written"]["nodes"]
    assert cli(f"query suggestions key=a {JOB} --json").json[0]["suggestion"] == "c"
    assert cypher("MATCH (j:NeolinkJob) RETURN j.format AS format") == [{"format": 2}]


@pytest.mark.parametrize("measures", [True, False])
@pytest.mark.parametrize("value", ["mine", 7])
def test_another_tenants_values_on_its_ids_are_left(cli, cypher, measures, value):
    """Changing things in place gives them the ids of the job's, as a delete and a create can."""
    write_as_format_1(cypher)
    if not measures:
        cypher("MATCH (n) REMOVE n.degree, n.node_properties, n.recurring_node_properties")
    twin = next(
        key for key in map(str, range(9999)) if crc32(key.encode()) % 256 == crc32(b"e") % 256
    )
    cypher(
        "MATCH (d {id: 'd'})-[r]->(e {id: 'e'}) SET d.id = 'x', e.id = $twin, d.team = 2, "
        "e.team = 2, d.degree = $value, e.degree = $value, r.jaccard = $value",
        twin=twin,
        value=value,
    )
    assert "was left" in cli(f"clean {JOB} --write").out
    assert held(cypher, "degree").items() >= {"x": value, twin: value}.items()
    assert cypher("MATCH ({id: 'x'})-[r]->() RETURN r.jaccard AS held") == [{"held": value}]
