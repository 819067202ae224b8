"""A job's definition, from which flags, TOML keys, Python keywords and the stored record derive."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from neolink.checks import MAX_BEST_PAIRS, MAX_K, MAX_LENGTH, MAX_NODES, check_probability
from neolink.errors import InputError, unknown_name
from neolink.jobs.definition import option_kinds as kinds
from neolink.jobs.definition.option_kinds import (
    CONDITION,
    NAME,
    NAMES,
    SWITCH,
    TEXT,
    TEXTS,
    Kind,
    Option,
    Role,
)

JOB_LABEL = "NeolinkJob"
DEFAULT_K = 10
CONDITIONS = ("where", "rel_where", "source_where", "target_where")
READING = ("directed", "weight", "cost", "time", "properties")
PRECISION = ("exact", "beta", "max_length")  # of Katz scores and long walks
RANKINGS = ("score", "estimator")
# For these, None is a value: it skips the stage, and leaves what an earlier run stored.
STAGES = ("measures", "scores", "k")
NO_ITEMS = (
    "similar needs target_label, the items' label. With one kind of node, an item's list could "
    "not be told from its suggestions."
)


def _declaring(role: Role) -> Any:
    def option(kind: Kind, placeholder: str, help: str, default: Any = None) -> Any:
        metadata = {"option": Option(kind, role, placeholder, help)}
        if kind.typed is dict:  # Parameters may be secret.
            return field(default_factory=dict, repr=kind is not kinds.PARAMETERS, metadata=metadata)
        return field(default=() if kind.several and default is None else default, metadata=metadata)

    return option


_selection, _setting, _rule, _stage = map(_declaring, Role)


@dataclass(frozen=True, kw_only=True)
class Definition:
    """Every option of a job, checked. docs/jobs.md describes each.

    An option that takes one name or several is a tuple afterwards. With `target_label`,
    `target_key` defaults to `key`, and with `via` too, `target_rel` defaults to `rel`. A job on a
    file has no `label`, and uses only the stages.
    """

    job: str | None = _selection(TEXT, "NAME", "a job's name; alone, the job as it is remembered")
    label: Sequence[str] = _selection(NAMES, "LABELS", "the nodes' label")
    rel: Sequence[str] = _selection(NAMES, "TYPES", "the links' relationship type")
    key: str | None = _selection(NAME, "NAME", "the property or column that tells nodes apart")
    target_label: Sequence[str] = _selection(NAMES, "LABELS", "the items, in a user-item graph")
    target_key: str | None = _selection(NAME, "NAME", "the items' key; default: --key")
    via: str | None = _selection(NAME, "LABEL", "link through a middle node, such as an order")
    target_rel: Sequence[str] = _selection(NAMES, "TYPES", "from the middle node to the target")
    max_group: int | None = _selection(kinds.whole(MAX_NODES), "N", "skip larger middle nodes")
    cypher: str | None = _selection(TEXT, "QUERY", "your own query, returning source and target")

    where: str | None = _rule(CONDITION, "CYPHER", "a condition on each node n")
    rel_where: str | None = _rule(
        CONDITION,
        "CONDITION",
        "what a link must meet: 'r.rating >= 4', or for a file 'rating >= 4'",
    )
    params: Mapping[str, Any] = _rule(kinds.PARAMETERS, "NAME=VALUE", "a parameter of your Cypher")
    source_where: str | None = _rule(
        CONDITION, "CONDITION", "who gets a list: 'n.active', or for a file 'active'"
    )
    target_where: str | None = _rule(
        CONDITION, "CONDITION", "who may appear in one: 'n.stock > 0', or 'stock > 0'"
    )
    exclude: Sequence[str] = _rule(NAMES, "TYPES", "types, or files of pairs, that block a pair")
    within: str | None = _rule(NAME, "NAME", "what both ends must share, such as a tenant")
    max_per: Mapping[str, int] = _rule(
        kinds.LIMITS, "NAME=N", "the most entries of a list that share a value: category=3"
    )
    dismissed_type: str = _rule(NAME, "TYPE", "default: DISMISSED", "DISMISSED")

    directed: bool = _setting(
        SWITCH, "", "links have a direction; default: what a file states, else not", False
    )
    weight: str | None = _setting(NAME, "NAME", "the property or column of a link's strength")
    cost: str | None = _setting(NAME, "NAME", "or that of its length")
    time: str | None = _setting(NAME, "NAME", "that of its date")
    context: Sequence[str] = _setting(
        NAMES, "TYPES", "types, or files of (node, thing), that inform suggestions"
    )
    include_linked: bool = _setting(SWITCH, "", 'suggest linked pairs too ("buy again")', False)
    prefix: str = _setting(kinds.PREFIX, "TEXT", "of written properties; default: nl_", "nl_")
    suggested_type: str = _setting(NAME, "TYPE", "default: SUGGESTED", "SUGGESTED")

    properties: Sequence[str] = _stage(TEXTS, "NAMES", "node attributes to learn from")
    measures: Sequence[str] | None = _stage(
        TEXTS,
        "LIST",
        "for nodes, or none; default: degree,closeness,betweenness,eigenvector,pagerank",
        ("default",),
    )
    scores: Sequence[str] | None = _stage(
        TEXTS,
        "LIST",
        "for links, or none; default: common_neighbors,jaccard,adamic_adar,katz",
        ("default",),
    )
    exact: bool = _stage(SWITCH, "", "never sample or cut short, however long it takes", False)
    beta: float | None = _stage(kinds.NUMBER, "X", "Katz's damping; default: half its limit")
    max_length: int | None = _stage(kinds.whole(MAX_LENGTH), "N", "the longest walk of Katz")
    k: int | None = _stage(kinds.whole(MAX_K), "N", "the length of a list; default: 10", DEFAULT_K)
    n: int | None = _stage(
        kinds.whole(MAX_BEST_PAIRS), "N", "the best n pairs of the whole graph, in place of lists"
    )
    similar: int | None = _stage(kinds.whole(MAX_K), "N", "the length of each item's own list")
    min_score: float = _stage(kinds.NUMBER, "X", "leave out weaker suggestions", 0.0)
    score: str | None = _stage(TEXT, "NAME", "rank by one score, such as jaccard, with no model")
    estimator: Any = _stage(  # noqa: RUF009
        kinds.ESTIMATOR, "NAME", "logistic, knn, forest or boosting, in place of the default model"
    )
    random_state: int = _stage(kinds.SEED, "N", "default: 0", 0)

    def __post_init__(self) -> None:
        given = checked(vars(self))
        for name in OPTIONS:
            self._set(name, given.get(name, DEFAULTS[name]))
        if self.target_label == self.label:
            self._set("target_label", ())
        self._check_stages()
        if self.label:
            self._check_selection()
        if self.target_label:
            self._set("target_key", self.target_key or self.key)
            self._set("directed", False)  # A link between a user and an item has no direction.
            if self.via:
                self._set("target_rel", self.target_rel or self.rel)

    @property
    def name(self) -> str:
        """The job's name: `job`, or one made from the labels and types, like "Person-KNOWS"."""
        via = [self.via] if self.via else []
        parts = (self.label, self.rel or ["cypher"], via, self.target_rel, self.target_label)
        return self.job or "-".join("+".join(part) for part in parts if part)

    @property
    def key_of(self) -> dict[str, str | None]:
        """Each label's key property, with the items' labels last."""
        users = dict.fromkeys(self.label, self.key)
        return users | dict.fromkeys(self.target_label, self.target_key)

    @property
    def stores_links(self) -> bool:
        """Whether the links are relationships, which can hold scores: not with via or cypher."""
        return not (self.via or self.cypher)

    def options(self, names: Iterable[str] | None = None) -> dict[str, Any]:
        """The options, or those of `names`, that differ from their defaults."""
        values = {name: getattr(self, name) for name in (OPTIONS if names is None else names)}
        return {name: value for name, value in values.items() if value != DEFAULTS[name]}

    def require_key(self, purpose: str) -> None:
        if self.key is None:
            raise InputError(
                f"{purpose} needs a key: a property that tells the {self.label[0]!r} nodes apart. "
                "Name it with --key (key= in Python). If they have none, add one: "
                f"MATCH (n:`{self.label[0].replace('`', '``')}`) SET n.uid = randomUUID()"
            )

    def _set(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)

    def _check_stages(self) -> None:
        if self.score is None:  # The model's scores are probabilities.
            check_probability("min_score", self.min_score)
        if self.score is not None and self.estimator is not None:
            raise InputError("Give score or estimator, not both: each decides the ranking.")

    def _check_selection(self) -> None:
        read_types = {*self.rel, *self.target_rel, *self.context, *self.exclude}
        faults = {
            "Name the links with rel, or give a query as cypher.": not (self.rel or self.cypher),
            "Give via or cypher, not both.": self.via and self.cypher,
            "rel_where cannot see the relationships of your own cypher. Put the condition into "
            "the query, or select the links with rel.": self.rel_where and self.cypher,
            "Give weight (a strength) or cost (a length), not both.": self.weight and self.cost,
            "target_rel and max_group need via, the label of the middle node.": (
                not self.via and (self.target_rel or self.max_group)
            ),
            "target_key needs a target_label that differs from label.": (
                not self.target_label and self.target_key not in (None, self.key)
            ),
            "target_key needs key as well.": self.target_key and not self.key,
            "A label cannot be in both label and target_label.": (
                set(self.label) & set(self.target_label)
            ),
            f"{self.suggested_type!r} is the type of the suggestions, which are never read as "
            "links. Choose another suggested_type.": (
                self.suggested_type in {*read_types, self.dismissed_type}
            ),
            "A type cannot be both predicted and context: hidden links would show through.": (
                set(self.context) & {*self.rel, *self.target_rel}
            ),
            NO_ITEMS: self.similar and not self.target_label,
            f"{JOB_LABEL!r} is neolink's own label.": JOB_LABEL in self.key_of,
            "job must be a name, not empty text.": self.job == "",
        }
        for message, found in faults.items():
            if found:
                raise InputError(message)
        if self.cypher:
            self.require_key("A query of your own")


OPTIONS: dict[str, Option] = {each.name: each.metadata["option"] for each in fields(Definition)}
DEFAULTS: dict[str, Any] = {
    each.name: {} if OPTIONS[each.name].kind.typed is dict else each.default
    for each in fields(Definition)
}


def with_role(*roles: Role) -> list[str]:
    return [name for name, option in OPTIONS.items() if option.role in roles]


def checked(options: Mapping[str, Any], others: Iterable[str] = ()) -> dict[str, Any]:
    """The options that are given, each in its stored form. `others` may be what a typo meant."""
    for name in options.keys() - OPTIONS.keys():
        raise unknown_name("option", name, [*OPTIONS, *others])
    values = {
        name: None if value is None else OPTIONS[name].kind.check(name, value)
        for name, value in options.items()
    }
    return {name: value for name, value in values.items() if value is not None or name in STAGES}
