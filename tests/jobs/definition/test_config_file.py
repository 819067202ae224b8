import datetime

import pytest

from neolink.errors import InputError
from neolink.jobs.definition.config_file import read_config
from neolink.jobs.definition.job_options import OPTIONS, Definition

HOME = '[jobs.home]\nlabel = "Person"\nrel = "KNOWS"\n'


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (path := tmp_path / "neolink.toml").write_text(text, encoding)
        return read_config(path)

    return read


def test_a_file_holds_several_jobs(read, tmp_path):
    jobs = read(
        f'{HOME}exclude = ["MUTED", "BLOCKED"]\nk = 5\nsave_model = "home.model"\n'
        '[jobs."the shop"]\nlabel = "Customer"\nrel = "BOUGHT"\ntarget_label = "Product"\n'
        'target_where = "n.until > $day"\nparams = { day = 2024-02-01 }\n',
        "utf-8-sig",
    )
    home, shop = (Definition(**job.options) for job in jobs.values())
    assert home == Definition(
        job="home", label="Person", rel="KNOWS", exclude=["BLOCKED", "MUTED"], k=5
    )
    assert jobs["home"].local == {"save_model": str(tmp_path / "home.model")}
    assert (shop.name, shop.params) == ("the shop", {"day": datetime.date(2024, 2, 1)})


@pytest.mark.parametrize("key", sorted(OPTIONS.keys() - {"job", "label", "rel"}))
def test_a_wrong_type_names_its_key(read, key):
    for value in ("[[1]]", "2024-02-01", "3" if key in ("params", "max_per") else "{ a = 1 }"):
        with pytest.raises(InputError, match=rf"job 'home': {key} "):
            read(f"{HOME}{key} = {value}\n")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (HOME + 'withn = "tenant"', "no key 'withn'. Did you mean 'within'"),
        (HOME + 'target-where = "n.ok"', "Did you mean.*'target_where'"),
        (HOME + 'k = "10"', "k must be a whole number"),
        (HOME + "k = true", "k must be a whole number"),
        (HOME + 'directed = "false"', "directed must be true or false"),
        (HOME + "time = 3", "time needs a name"),
        (HOME + "n_jobs = 1.5", "n_jobs must be a whole number"),
        (HOME + "write = true", "--write"),
        (HOME + 'password = "s3cret"', "A login stays out"),
        ('NEO4J_URI = "neo4j://me:s3cret@host"\n' + HOME, "A login stays out"),
        ('label = "Person"', r"after a line like \[jobs.home\]"),
        ('[jobs]\nlabel = "Person"', r"after a line like \[jobs.home\]"),
        ('[job.home]\nlabel = "Person"', "Did you mean 'jobs'"),
        ('[[jobs]]\nlabel = "Person"', "must be tables"),
        ('[jobs.home]\nrel = "KNOWS"', "with label"),
        ("[jobs.home]\nlabel = Person", "line 2"),
        ("", "neolink init"),
    ],
)
def test_a_mistake_is_named(read, text, said):
    with pytest.raises(InputError, match=said) as caught:
        read(text)
    assert "neolink.toml" in str(caught.value) and "s3cret" not in str(caught.value)
