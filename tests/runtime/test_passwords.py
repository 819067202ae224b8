import traceback

import pytest

import neolink as nl
from neolink.cli import main
from neolink.neo4j.login import find_login
from neolink.runtime.atomic_files import check_writable
from neolink.runtime.passwords import without_passwords

# Each password has two halves, so that one which is hidden only in part shows.
PASSWORDS = [f"s3cret{odd}h4lf" for odd in ["", *"@/?#&;:%='\"\\[ é", "://", "' "]]
FORMS = [
    "bolt://127.0.0.1?password={}",
    "neo4j://127.0.0.1:1?password={}",
    "neo4j+s://127.0.0.1:1/?policy=eu&pwd={}",
    "neo4j://127.0.0.1?key={0}&key={0}",
    "neo4j://127.0.0.1?key={}",
    "bolt://127.0.0.1:1#{}",
    "bolt://127.0.0.1/{}",
    "bolt://127.0.0.1:1;password={}",
    "neo4j://me@work:{}@127.0.0.1:1",
    "neo4j://me:12{}@127.0.0.1:1",
    "bolt://neo4j/{}@127.0.0.1",
    "jdbc:neo4j:bolt://127.0.0.1?user=me&password={}",
    "https://me:{}@127.0.0.1",
    "http://127.0.0.1?password={}",
]


def is_clean(text):
    return "s3cret" not in text and "h4lf" not in text


@pytest.mark.parametrize("form", FORMS)
def test_an_address_shows_no_password(form):
    for address in map(form.format, PASSWORDS):
        try:
            shown = repr((find_login(address), nl.Neo4j(address, label="A", rel="B")))
        except nl.NeolinkError as error:
            shown = "".join(traceback.format_exception(error))
        assert is_clean(shown), address


@pytest.mark.parametrize("form", FORMS)
def test_an_address_in_the_wrong_place_shows_no_password(form, capsys):
    for address in map(form.format, PASSWORDS):
        assert main(["run", "--label", "A", "--rel", "B", "--env-file", address, "--json"]) == 2
        assert main([address]) == 2
        assert is_clean("".join(capsys.readouterr())), address


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "use",
    [nl.read_edges, nl.LinkPredictor.load, check_writable, lambda path: find_login(env_file=path)],
)
def test_an_error_itself_holds_no_password(use, form):
    for address in map(form.format, PASSWORDS):
        with pytest.raises(nl.NeolinkError) as caught:
            use(address)
        assert is_clean("".join([*traceback.format_exception(caught.value), repr(caught.value)]))


@pytest.mark.parametrize(
    "text",
    [
        "Cannot reach Neo4j at bolt://[::1]:7687: write neo4j+s:// instead.",
        "Neo4j at neo4j://host:7687 has no database 'a@b'.",
        "No node has the key 'https://example.org/@ann?tab=1#top'.",
        r"Cannot read 'C:\\data\\a@b.csv'.",
    ],
)
def test_other_text_stays(text):
    assert without_passwords(text) == text


@pytest.mark.parametrize(
    ("address", "uri", "auth"),
    [
        ("neo4j://host/?policy=eu&region=west", "neo4j://host?policy=eu&region=west", None),
        ("bolt://me:a/b?c#d@e@[::1]:7687/", "bolt://[::1]:7687", ("me", "a/b?c#d@e")),
        ("neo4j://me:12%2F3@host", "neo4j://host", ("me", "12/3")),
        ("neo4j://:123@host", "neo4j://host", ("neo4j", "123")),
    ],
)
def test_addresses_that_work(address, uri, auth):
    login = find_login(address)
    assert (login.uri, login.auth) == (uri, auth)
