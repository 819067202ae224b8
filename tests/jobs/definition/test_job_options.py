from datetime import UTC, datetime

import pytest

from neolink.errors import InputError
from neolink.jobs.definition.job_options import Definition
from neolink.neo4j.job_node import identity
from neolink.neo4j.parameters import from_plain, to_plain

PEOPLE = {"label": "Person", "rel": "KNOWS", "key": "id"}


def test_default_names():
    assert Definition(**PEOPLE).name == "Person-KNOWS"
    assert Definition(label=["B", "A"], rel=("Y", "X")).name == "A+B-X+Y"
    orders = {"via": "Order", "target_rel": "CONTAINS", "target_label": "Product"}
    assert Definition(label="C", rel="PLACED", **orders).name == "C-PLACED-Order-CONTAINS-Product"


def test_the_identity_tells_parameters_apart_without_holding_them():
    one, two = (Definition(**PEOPLE, where="n.t = $t", params={"t": t}) for t in ("acme", "other"))
    assert identity(one) != identity(two)
    assert "acme" not in f"{identity(one)} {one!r}"


def test_a_date_in_the_parameters_has_the_digest_that_format_1_gave_it():
    params = from_plain(to_plain({"d": datetime(2020, 1, 1, tzinfo=UTC)}))
    assert identity(Definition(**PEOPLE, params=params))["params"] == "ccfa98c3f14dbc5d"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": "A\\u0060"}, "backslash"),
        ({"prefix": "\\"}, "backslash"),
        ({"key": 3}, "name in text"),
        ({"rel": None}, "rel"),
        ({"rel": ["KNOWS", "SUGGESTED"]}, "never read as links"),
        ({"context": "KNOWS"}, "both predicted and context"),
        ({"max_group": 5}, "need via"),
        ({"via": "Paper", "max_group": 0}, "whole number"),
        ({"target_key": "sku"}, "target_label"),
        ({"cypher": "RETURN 1", "key": None}, "needs a key"),
    ],
)
def test_faulty_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        Definition(**PEOPLE | options)
