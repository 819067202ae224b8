"""The library's queries, each a function that gives its Cypher for a job.

Its docstring is the query's heading, and lists its parameters. Variables are in lower case and
keywords in capitals, which is how inlined_conditions.py tells them apart.
"""

from collections.abc import Callable
from typing import Any

from neolink.errors import InputError, unknown_name
from neolink.jobs.definition.job_options import JOB_LABEL
from neolink.neo4j.parameters import literal
from neolink.neo4j.queries.query import Query
from neolink.neo4j.queries.query_parts import QueryParts, where
from neolink.neo4j.quoting import any_of, bare
from neolink.neo4j.rule_cypher import BLOCKS, ban_types, same_tenant
from neolink.neo4j.selection import all_of

_LIMIT = "LIMIT toInteger($limit)"  # JavaScript sends every number as a float.
_REASONS = ("jaccard", "adamic_adar", "paths")
_EACH_ENTRY = "UNWIND entries AS pair\nWITH own, pair[0] AS v, pair[1] AS entry"


def library() -> dict[str, Query]:
    """Every query, by name."""
    return {name: each for name, each in sorted(globals().items()) if isinstance(each, Query)}


def get(name: str) -> Query:
    """A query by its name, in which a hyphen may stand for an underscore.

    >>> get("strongest-ties").writes, get("dismiss").writes
    (False, True)
    """
    query = library().get(name.replace("-", "_"))
    if query is None:
        raise unknown_name("query", name, library())
    return query


def _query(**traits: Any) -> Callable[[Callable[[QueryParts], str]], Query]:
    return lambda template: Query(template, **traits)


@_query()
def suggestions(q: QueryParts) -> str:
    """A node's suggestions, best first, with their reasons.
    The job's rules are checked again, so a link, a dismissal or a block holds at once.
      $key         the node's key
      $limit = 10  how many rows
    """
    recounts = not (q.two_sided or q.job.cypher)
    reasons = [
        f"CASE WHEN lost THEN null ELSE entry.{name} END" if recounts else f"entry.{name}"
        for name in _REASONS
    ]
    columns = "".join(f",\n       {a} AS {b}" for a, b in zip(reasons, _REASONS, strict=True))
    return f"""MATCH {q.lookup("u", "$key")}{where(q.named("u", "$key"), q.gets_list("u"))}
{_entries(q, "u", q.unlinked("u", "v"))}
WITH u, collect([v, entry]) AS entries,
     reduce(named = [], keys IN collect(entry.because) | named + keys) AS named
// A reason names only nodes that are still the viewer's own, and in its sight.
WITH u, entries, COLLECT {{{_own_keys(q)}
}} AS own
{_recount(q) if recounts else _EACH_ENTRY}
WITH *, [key IN coalesce(entry.because, []) WHERE key IN own] AS because
RETURN {q.key("v")} AS suggestion, entry.score AS score, entry.rank AS rank, entry.basis AS basis,
       {"mutual" if recounts else "entry.common_neighbors"} AS common_neighbors{columns},
       CASE WHEN because = [] AND entry.because <> [] THEN null ELSE entry.reason END AS reason,
       because{_labels(q)}
ORDER BY rank, suggestion
{_LIMIT}"""


@_query(on_items=True)
def similar(q: QueryParts) -> str:
    """The items that an item's buyers also want, best first: for a product's page.
    The job's rules are checked again, so an item that has sold out is gone at once.
      $key         the item's key
      $limit = 10  how many rows
    """
    _need_items(q)
    return f"""MATCH {q.lookup("w", "$key")}{where(q.named("w", "$key"), q.selected("w"))}
{_entries(q, "w")}
RETURN {q.key("v")} AS suggestion, entry.score AS score, entry.rank AS rank, entry.reason AS reason,
       {_leading_item(q)} AS because{_labels(q)}
ORDER BY rank, suggestion
{_LIMIT}"""


@_query(on_items=True)
def basket(q: QueryParts) -> str:
    """The items that go with a basket, best first: the sum of its items' lists.
    Unknown keys are ignored. `because` holds up to three items of the basket, the weightiest first.
      $keys        the items' keys, as a list
      $limit = 10  how many rows
    """
    _need_items(q)
    blocks = any_of(ban_types(q.job, BLOCKS))
    return f"""UNWIND $keys AS given
MATCH {q.lookup("w", "given")}{where(q.named("w", "given"), q.selected("w"))}
WITH collect(DISTINCT w) AS basket
UNWIND basket AS w
{_entries(q, "w", "NOT v IN basket", keep="basket, ")}
ORDER BY entry.score DESC, {q.key("w")}
WITH basket, v, sum(entry.score) AS score, head(collect(entry.reason)) AS reason,
     collect(head({_leading_item(q)}))[..3] AS because
WHERE NOT EXISTS {{ (v)-[:{blocks}]-(other) WHERE other IN basket }}{_quotas(q)}
RETURN {q.key("v")} AS suggestion, score, reason, because{_labels(q)}
ORDER BY score DESC, suggestion
{_LIMIT}"""


def _entries(q: QueryParts, holder: str, tests: str | list[str] = "", keep: str = "") -> str:
    """Each `v` on the holder's list that the rules allow now, with its `entry`."""
    whole = [
        f"entry.job = {q.name} AND entry.score IS NOT NULL AND entry.rank IS NOT NULL",
        f"EXISTS {{ ({holder})-[still:{q.suggested}]->(v) WHERE still = s }}",
    ]
    return f"""MATCH ({holder})-[s:{q.suggested}]->{q.node("v")}
WITH {keep}{holder}, v, s, properties(s) AS entry
ORDER BY entry.rank
// A job may be deleting the entry. If it is still there now, it was read whole.\
{where(whole, q.may_suggest(holder, "v"), tests or [])}
// Merging two nodes can leave two entries for one target.
WITH {keep}{holder}, v, head(collect(entry)) AS entry"""


def _own_keys(q: QueryParts) -> str:
    """Of the keys `named`, those of nodes that the viewer sees, and has a link or event with."""
    ties = [q.node("w") if q.job.cypher else q.link("(u)", q.node("w"), any_way=True)]
    if q.job.context and not q.job.cypher:
        ties.append(f"(u)-[:{any_of(q.job.context)}]-{q.node('w')}")
    tests = all_of([f"{q.key('w')} IN named", *q.sees("u", "w")])
    return "\n  UNION".join(
        f"\n  MATCH {tie}\n  WHERE {tests}\n  RETURN {q.key('w')} AS key" for tie in ties
    )


def _leading_item(q: QueryParts) -> str:
    """The item's key as it is now, in a list; or none, for an entry that only fills its list."""
    return f"CASE WHEN entry.because = [] THEN [] ELSE [{q.key('w')}] END"


def _labels(q: QueryParts) -> str:
    return ", labels(v) AS labels" if len(q.labels("v")) > 1 else ""


def _quotas(q: QueryParts) -> str:
    """`max_per` held for each list, but not yet for their sum."""
    if not q.job.max_per:
        return ""
    shares = "\n  + ".join(
        f"[value IN coalesce([] + v.{bare(name)}, []) + [(v)-[:{bare(name)}]-(thing) | thing] "
        f"WHERE value <> '' | [{literal(name)}, value, {most}]]"
        for name, most in q.job.max_per.items()
    )
    return f"""
// Each share is a name, the item's value, and how many rows may have that value.
WITH v, score, reason, because, {shares} AS shares
ORDER BY score DESC, {q.key("v")}
WITH collect({{v: v, score: score, reason: reason, because: because, shares: shares}}) AS ranked
UNWIND reduce(kept = [], row IN ranked | CASE
  WHEN size(kept) < $limit AND all(
    share IN row.shares WHERE size([other IN kept WHERE share IN other.shares]) < share[2]
  ) THEN kept + row ELSE kept
END) AS row
WITH row.v AS v, row.score AS score, row.reason AS reason, row.because AS because"""


def _need_items(q: QueryParts) -> None:
    if not q.two_sided:
        raise q.refuse("a job on users and items. Name the items with target_label")


def _recount(q: QueryParts) -> str:
    """Few nodes have a neighbour that they may not see, and only those pay for counting again."""
    neighbor, seen = q.link("(u)", q.node("w"), any_way=True), all_of(q.sees("u", "w"))
    mutual = q.link("(v)", "(w)", any_way=True)
    return f"""// A mutual neighbour that has gone out of sight since the run no longer counts.
WITH u, entries, own, COLLECT {{
  MATCH {neighbor}
  WHERE NOT coalesce({seen}, false)
  RETURN w
}} AS unseen
UNWIND entries AS pair
WITH u, own, unseen, pair[0] AS v, pair[1] AS entry
WITH v, entry, own, CASE WHEN any(w IN unseen WHERE EXISTS {{ {mutual} }}) THEN COUNT {{
  MATCH {neighbor}
  WHERE w <> u AND NOT w IN unseen AND EXISTS {{ {mutual} }}
  RETURN DISTINCT w
}} END AS now
WITH v, entry, own, coalesce(now < entry.common_neighbors, false) AS lost,
     CASE WHEN now < entry.common_neighbors THEN now ELSE entry.common_neighbors END AS mutual"""


@_query(needs_job=False)
def mutual_neighbors(q: QueryParts) -> str:
    """The neighbours that two nodes share, least connected first.
    A mutual neighbour with few links says more about the pair than a hub does.
      $key         the node's key
      $other       the suggested node's key
      $limit = 25  how many rows
    """
    _refuse_two_sides(q)
    shared = f"w <> u AND w <> v AND EXISTS {{ {q.link('(v)', '(w)', any_way=True)} }}"
    return f"""{_pair(q, q.selected("u"), q.sees("u", "v"))}
MATCH {q.link("(u)", q.node("w"), any_way=True)}
WITH DISTINCT u, v, w{where(shared, q.sees("u", "w"))}
RETURN {q.key("w")} AS neighbor, {q.written("w", "degree")} AS degree
ORDER BY degree, neighbor
{_LIMIT}"""


@_query(needs_job=False)
def paths(q: QueryParts) -> str:
    """The three-step paths between two nodes, those through the least connected nodes first.
    For a user and an item: an item that the user has, then another user who has both.
      $key         the node's key
      $other       the suggested node's key
      $limit = 25  how many rows
    """
    ends = (q.node("u2"), "(v2)") if q.two_sided else ("(v2)", q.node("u2"))
    apart = "v2 <> u2 AND NOT v2 IN [u, v] AND NOT u2 IN [u, v]"
    return f"""{_pair(q, q.selected("u"), q.sees("u", "v"))}
WITH DISTINCT u, v  // With both ends found first, the last step is a check, not a search.
MATCH {q.link("(u)", q.node("v2"))}
MATCH {q.link(*ends)}
MATCH {q.link("(u2)", "(v)")}
WITH DISTINCT u, v, v2, u2{where(apart, q.sees("u", "v2"), q.sees("u", "u2"))}
RETURN {q.key("v2")} AS first_step, {q.key("u2")} AS second_step
ORDER BY {q.written("v2", "degree")} * {q.written("u2", "degree")}, first_step, second_step
{_LIMIT}"""


@_query(writes=True, creates_link=True)
def accept(q: QueryParts) -> str:
    """Turn a suggestion into a link.
    It returns no row, and changes nothing, without such a suggestion or if a rule now forbids it.
      $key              the node's key
      $other            the suggested node's key
      $properties = {}  only with rel_where: the new link's, which must meet it
    """
    q.link("(u)", "(v)", "r")  # Refuses links that are not relationships.
    if len(q.job.rel) > 1:
        raise q.refuse(f"one rel to create. Give that one, with the job {q.job.name!r}")
    settings = [f"r.{bare(q.job.time)} = now"] if q.job.time else []
    settings += ["r += $properties"] if q.job.rel_where else []
    setting = f"SET {', '.join(settings)}"
    on_create = f"\nON CREATE {setting}" if settings else ""
    passes = all_of(q.tested(["r"]))
    trial = f"""
// A link that fails rel_where would be a dislike, so one is tried out first.
CREATE (u)-[r:{any_of(q.job.rel)}]->(v) {setting}
WITH *, {passes} AS passes
DELETE r
WITH u, v{", now" if q.job.time else ""} WHERE passes"""
    return f"""{offered_pair(q)}{_now(q) if q.job.time else ""}{trial if q.job.rel_where else ""}
MERGE (u)-[r:{any_of(q.job.rel)}]-{">" if q.one_way else ""}(v){on_create}
WITH DISTINCT u, v
MATCH (u){q.suggestion("s")}{">" if q.one_way else ""}(v)
DELETE s
RETURN DISTINCT {q.key("u")} AS source, {q.key("v")} AS target"""


def offered_pair(q: QueryParts) -> str:
    """The nodes $key and $other, if the second is suggested to the first and the rules allow it."""
    offered = [f"EXISTS {{ (u){q.suggestion()}>(v) }}", *q.may_suggest("u", "v")]
    return _pair(q, q.gets_list("u"), offered)


def _now(q: QueryParts) -> str:
    """The present in the type and unit of the stored times. On an unknown scale, their newest."""
    time = f"dated.{bare(q.job.time)}"
    return f"""
// The new link is dated as the others are.
WITH u, v, head(COLLECT {{
  MATCH {q.link(q.node("u2"), q.node("v2"), "dated")} WHERE {time} IS NOT NULL RETURN {time} LIMIT 1
}}) AS other, head(COLLECT {{
  MATCH (j:{JOB_LABEL} {{name: {q.name}}}) RETURN toFloatOrNull(j.newest_time)
}}) AS newest
WITH u, v, other, coalesce(newest, toFloatOrNull(other)) AS newest, datetime() AS at
WITH u, v, other, at, toFloatOrNull(other) IS NOT NULL AS is_number, newest, CASE
  WHEN 1900 <= newest <= at.year THEN at.year
  WHEN 190001 <= newest <= 209912 THEN at.year * 100 + at.month
  WHEN 19000101 <= newest <= 20991231 THEN at.year * 10000 + at.month * 100 + at.day
  WHEN 1e8 <= newest < 1e10 THEN at.epochSeconds
  WHEN 1e11 <= newest < 1e13 THEN at.epochMillis
  WHEN 1e14 <= newest < 1e16 THEN at.epochMillis * 1000
  WHEN 1e17 <= newest < 1e19 THEN at.epochMillis * 1000000
END AS clock
WITH u, v, other, at, is_number, CASE WHEN clock > newest THEN clock ELSE newest END AS number
WITH u, v, CASE
  WHEN other IS NULL OR other IS :: ZONED DATETIME THEN at
  WHEN other IS :: LOCAL DATETIME THEN localdatetime(at)
  WHEN other IS :: DATE THEN date(at)
  WHEN other IS :: FLOAT THEN toFloat(number)
  WHEN other IS :: INTEGER THEN toInteger(number)
  WHEN is_number THEN toString(toInteger(number))
  WHEN size(other) <= 10 THEN toString(date(at))
  ELSE toString(datetime.truncate('second', at))
END AS now"""


@_query(writes=True)
def dismiss(q: QueryParts) -> str:
    """Remove a suggestion, and keep later runs from making it again.
    $key    the node's key
    $other  the suggested node's key
    """
    inside = ["v <> u", *same_tenant(q.job, "u", "v"), *q.selected("v")]
    return f"""{_pair(q, q.selected("u"), inside)}
MERGE (u)-[:{bare(q.job.dismissed_type)}]->(v)
WITH DISTINCT u, v
OPTIONAL MATCH (u){q.suggestion("s")}>(v)
DELETE s
RETURN DISTINCT {q.key("u")} AS source, {q.key("v")} AS target"""


@_query()
def mutual_suggestions(q: QueryParts) -> str:
    """Pairs that are on each other's lists, by the lower of their two scores.
    $limit = 10  how many rows
    """
    _refuse_two_sides(q)
    tests = [
        test
        for a, b in ("uv", "vu")
        for test in (*q.gets_list(a), *q.may_suggest(a, b), *q.unlinked(a, b))
    ]
    return f"""MATCH {q.node("u")}{q.suggestion("forth")}>{q.node("v")}
WHERE {q.in_one_order()}
MATCH (v){q.suggestion("back")}>(u){where(list(dict.fromkeys(tests)))}
WITH u, v, max(forth.score) AS forth, max(back.score) AS back
WHERE forth IS NOT NULL AND back IS NOT NULL
RETURN {q.key("u")} AS source, {q.key("v")} AS target,
       CASE WHEN forth < back THEN forth ELSE back END AS score
ORDER BY score DESC, source, target
{_LIMIT}"""


@_query(needs_written=("node", "{measure}"))
def central(q: QueryParts) -> str:
    """The most central nodes by one measure.
    $measure = "pagerank"  degree, closeness, betweenness, eigenvector, or any other written
    $limit = 10            how many rows
    """
    return f"""MATCH {q.node("n")}{where(q.selected("n"))}
WITH n, n[{literal(q.job.prefix)} + $measure] AS value
WHERE value IS NOT NULL
RETURN {q.key("n")} AS key, labels(n) AS labels, value
ORDER BY value DESC, key
{_LIMIT}"""


@_query(needs_written=("node", "pagerank"))
def influencers(q: QueryParts) -> str:
    """The nodes with the highest PageRank, with their other centralities.
    $limit = 10  how many rows
    """
    measures = ("pagerank", "degree", "closeness", "betweenness", "eigenvector")
    scored = f"{q.written('n', 'pagerank')} IS NOT NULL"
    return f"""MATCH {q.node("n")}{where(scored, q.selected("n"))}
RETURN {q.key("n")} AS key, labels(n) AS labels{_columns(q, "n", measures)}
ORDER BY pagerank DESC, key
{_LIMIT}"""


@_query(needs_written=("node", "community", "cluster"))
def brokers(q: QueryParts) -> str:
    """The nodes that link to the most clusters other than their own.
    It needs written communities, or else written clusters.
      $limit = 10  how many rows
    """
    own, reached = (
        f"coalesce({q.written(node, 'community')}, {q.written(node, 'cluster')})" for node in "uw"
    )
    return f"""MATCH {q.link(q.node("u"), q.node("w"), any_way=True)}{where(q.selected("u", "w"))}
WITH u, {own} AS cluster,
     w, {reached} AS reached
WHERE reached <> cluster
RETURN {q.key("u")} AS key, cluster, count(DISTINCT reached) AS other_clusters,
       count(DISTINCT w) AS outside_neighbors, {q.written("u", "betweenness")} AS betweenness
ORDER BY other_clusters DESC, outside_neighbors DESC, coalesce(betweenness, 0) DESC, key
{_LIMIT}"""


@_query(needs_written=("relationship", "adamic_adar"))
def strongest_ties(q: QueryParts) -> str:
    """The links whose ends share the most, and the least connected, neighbours.
    Users and items share no neighbours, so there the Katz score decides.
      $limit = 10  how many rows
    """
    return _ties(q, "adamic_adar", " DESC")


@_query(needs_written=("relationship", "jaccard"))
def weakest_ties(q: QueryParts) -> str:
    """The links whose ends' neighbourhoods overlap least: bridges, and chance contacts.
    Users and items share no neighbours, so there the Katz score decides.
      $limit = 10  how many rows
    """
    return _ties(q, "jaccard", "")


@_query()
def freshness(q: QueryParts) -> str:
    """When a job's last full run finished, what it read, and whether the job runs or has failed."""
    return f"""MATCH (j:{JOB_LABEL} {{name: {q.name}}})
WITH j, coalesce(j.lease_until > datetime(), false) AS running
RETURN j.name AS job, toString(j.finished_at) AS finished_at,
       round(duration.inSeconds(j.finished_at, datetime()).seconds / 3600.0, 2) AS hours_ago,
       j.nodes AS nodes, j.edges AS edges, running,
       j.failed_at IS NOT NULL OR (j.started_at IS NOT NULL AND NOT running) AS failed"""


def _ties(q: QueryParts, score: str, order: str) -> str:
    once, scored = "u <> v" if q.one_way else q.in_one_order(), q.written("r", score)
    scores = ("common_neighbors", "jaccard", "adamic_adar", "katz")
    return f"""MATCH {q.link(q.node("u"), q.node("v"), "r")}\
{where(f"{once} AND {scored} IS NOT NULL", q.selected("u", "v"))}
RETURN DISTINCT {q.key("u")} AS source, {q.key("v")} AS target{_columns(q, "r", scores)}
ORDER BY {score}{order}, katz{order}, source, target
{_LIMIT}"""


def _pair(q: QueryParts, of_viewer: list[str], of_other: list[str]) -> str:
    viewer = q.lookup("u", "$key") + where(q.named("u", "$key"), of_viewer)
    other = q.lookup("v", "$other") + where(q.named("v", "$other"), of_other)
    return f"MATCH {viewer}\nMATCH {other}"


def _columns(q: QueryParts, holder: str, names: tuple[str, ...]) -> str:
    return "".join(f",\n       {q.written(holder, name)} AS {name}" for name in names)


def _refuse_two_sides(q: QueryParts) -> None:
    if q.two_sided:
        raise InputError(
            f"A user and an item have no {q.query.replace('_', ' ')}. "
            "The query 'paths' shows what connects them."
        )
