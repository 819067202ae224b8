import pandas as pd
import pytest

import neolink as nl
from neolink.files import FileWarning, read_tables

pytestmark = pytest.mark.filterwarnings("error")


def targets(path, **options):
    return read_tables(path, **options).edges["target"].tolist()


def export(key, count):
    return "source,target\n1,2\n" + "".join(f'{row},"{key}"\n' for row in range(count))


@pytest.mark.parametrize(
    ("key", "count", "cause"),
    [
        *((key, 20, "no value") for key in ("null", "NULL", "None", r"\N", "NaN", "#N/A", "NA")),
        *((key, 1, "rounded") for key in ("1.29403E+18", "1,29403E+18", "1.2e+11", "1E+015")),
    ],
)
def test_a_key_that_would_merge_nodes_raises_a_question(file, key, count, cause):
    path = file(export(key, count))
    with pytest.raises(nl.NeolinkError, match=f"In {count} rows.*{cause}.*--suspect-keys"):
        targets(path)
    assert targets(path, suspect_keys="keep") == ["2", *[key] * count]
    with pytest.warns(FileWarning, match=f"Skipped {count} of {count + 1} rows"):
        assert targets(path, suspect_keys="skip") == [2]


def test_a_rare_null_and_a_country_code_stay_keys(file):
    assert targets(file(export("null", 19))) == ["2", *["null"] * 19]
    assert set(targets(file(export("NA", 20).replace("1,2\n", "1,DE\n")))) == {"NA", "DE"}


def test_rows_with_no_key_can_be_skipped(file, tmp_path):
    frame = pd.DataFrame({"source": ["a", "b"], "target": ["b", None]})
    frame.to_parquet(parquet := tmp_path / "edges.parquet")
    for path in (parquet, file(frame.to_csv(index=False))):
        with pytest.raises(nl.NeolinkError, match=r"no key.*--suspect-keys skip"):
            targets(path)
        with pytest.warns(FileWarning, match="Skipped 1 of 2"):
            assert targets(path, suspect_keys="skip") == ["b"]


def test_keys_are_rounded_in_floats_and_in_node_files_too(file, tmp_path):
    pd.DataFrame({"source": [1], "target": [1.29403e18]}).to_parquet(path := tmp_path / "e.parquet")
    with pytest.raises(nl.NeolinkError, match="rounded"):
        targets(path)
    with pytest.raises(nl.NeolinkError, match=r"nodes\.csv.*rounded"):
        targets(file("1 2\n"), nodes=file("id,age\n1,30\n1.29403E+18,40\n", "nodes.csv"))
