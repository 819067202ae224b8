"""Take passwords out of messages. An address turns up anywhere, such as in place of a file."""

import re

# A path keeps only one slash of "://". A password may hold spaces, so an address reaches to its
# closing quote, or else as far as a password could.
_ADDRESS = re.compile(
    r"""(?P<quote>['"])?(?P<scheme>\b[a-z][a-z0-9+]{1,15}:[/\\]+)"""
    r"(?P<rest>(?(quote)(?:\\.|(?!(?P=quote)(?:[\s.,:;)\]]|$)).)*"
    r"|(?:\S*[/?#;]\S.*|\S*:(?!\d+[.,:]?\s).*@\S*|\S*)))",
    re.IGNORECASE,
)
_ONLY_A_HOST = re.compile(r"(\[[\w:.%]+\]|[\w.-]*)(:\d{1,5})?/?[.,:;)]*")
_SECRET = re.compile(
    r":.*@|^[\w.-]+:\d*[a-z]|(pass|pwd|secret|token|auth|credential)\w*=", re.IGNORECASE
)
_LOGIN_WITHOUT_SCHEME = re.compile(r"""(?<![^\s'"=])[\w.@-]+:(?![/\\])\S+@(?=[\w\[])""")


def without_passwords(text: str) -> str:
    """The text with each address hidden that may hold a password.

    >>> without_passwords("Cannot read 'bolt://host?password=my secret': no such file.")
    "Cannot read 'bolt://***': no such file."
    >>> without_passwords("No node is 'https://example.org/people#ann' at bolt://host:7687.")
    "No node is 'https://example.org/people#ann' at bolt://host:7687."
    """
    return _LOGIN_WITHOUT_SCHEME.sub("***@", _ADDRESS.sub(_hidden, text))


def _hidden(address: re.Match[str]) -> str:
    quote, scheme, rest = address.groups("")
    # Other addresses may be the user's keys, so they stay unless they show a secret.
    is_neo4j = scheme.lower().startswith(("bolt", "neo4j"))
    hide = not _ONLY_A_HOST.fullmatch(rest) if is_neo4j else _SECRET.search(rest)
    return quote + scheme + ("***" if hide else without_passwords(rest))
