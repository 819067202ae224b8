import datetime
import json

import numpy as np
from neo4j import spatial, time

from neolink.neo4j.parameters import from_plain, literal, to_plain

VALUES = [
    *(
        "Ann's",
        'a "b"',
        "two\nlines\t\x1b",
        "a\\",
        "\\u0027 + 1 + \\u0027",
        "\\\\uu0060",
        "专 🙂",
        "",
    ),
    *(-7, 2**63 - 1, -1.5, 1e22, 1e-9, float("inf"), True, None, [1, "a"], {"a b": [{"c": 1}]}),
    *(datetime.date(2024, 2, 1), datetime.datetime(2024, 2, 1, 3, 4, 5, 6), datetime.time(3, 4)),
    datetime.datetime(2024, 2, 1, tzinfo=datetime.timezone(datetime.timedelta(hours=2))),
    *(datetime.timedelta(days=2, seconds=3.5), time.Duration(months=1), time.Date(2024, 2, 1)),
    *(spatial.WGS84Point((10.7, 59.9)), spatial.CartesianPoint((1.0, 2.0, 3.0)), np.arange(3)),
]


def test_a_value_is_the_same_as_a_literal_and_after_being_remembered(cypher):
    for value in VALUES:
        restored = from_plain(json.loads(json.dumps(to_plain(value))))
        same = f"RETURN coalesce($a = $b AND $a = {literal(value)}, $a IS NULL) AS same"
        assert cypher(same, a=value, b=restored) == [{"same": True}], value
