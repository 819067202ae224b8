"""The library's queries, each a function that gives its Cypher for a job.

Its docstring is the query's heading, and lists its parameters. A variable that is bound where a
user's condition is tested must be one of those that inlined_conditions.py knows.
"""

from collections.abc import Callable
from typing import Any

from neolink.errors import InputError, unknown_name
from neolink.jobs.definition.job_options import JOB_LABEL
from neolink.neo4j.parameters import literal
from neolink.neo4j.queries.query import Query
from neolink.neo4j.queries.query_parts import QueryParts, where
from neolink.neo4j.quoting import bare
from neolink.neo4j.rule_cypher import same_tenant
from neolink.neo4j.selection import all_of

_LIMIT = "LIMIT toInteger($limit)"  # JavaScript sends every number as a float.
_REASONS = ("jaccard", "adamic_adar", "paths")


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
    whole = [
        f"entry.job = {q.name} AND entry.score IS NOT NULL AND entry.rank IS NOT NULL",
        f"EXISTS {{ (u)-[still:{q.suggested}]->(v) WHERE still = s }}",
    ]
    recounts = not (q.two_sided or q.job.cypher)
    reasons = [
        f"CASE WHEN lost THEN null ELSE entry.{name} END" if recounts else f"entry.{name}"
        for name in _REASONS
    ]
    columns = "".join(f",\n       {a} AS {b}" for a, b in zip(reasons, _REASONS, strict=True))
    columns += ", labels(v) AS labels" if len(q.labels("v")) > 1 else ""
    return f"""MATCH {q.lookup("u", "key")}{where(q.named("u", "key"), q.gets_list("u"))}
MATCH (u)-[s:{q.suggested}]->{q.node("v")}
WITH u, v, s, properties(s) AS entry
ORDER BY entry.rank
// A job may be deleting the entry. If it is still there now, it was read whole.\
{where(whole, q.may_suggest("u", "v"), q.unlinked("u", "v"))}
// Merging two nodes can leave two entries for one target.
WITH u, v, head(collect(entry)) AS entry{_recount(q) if recounts else ""}
RETURN {q.key("v")} AS suggestion, entry.score AS score, entry.rank AS rank, entry.basis AS basis,
       {"mutual" if recounts else "entry.common_neighbors"} AS common_neighbors{columns}
ORDER BY rank, suggestion
{_LIMIT}"""


def _recount(q: QueryParts) -> str:
    """Few nodes have a neighbour that they may not see, and only those pay for counting again."""
    neighbor, seen = q.link("(u)", q.node("w"), any_way=True), all_of(q.sees("u", "w"))
    mutual = q.link("(v)", "(w)", any_way=True)
    return f"""
// A mutual neighbour that has gone out of sight since the run no longer counts.
WITH u, collect([v, entry]) AS entries
WITH u, entries, COLLECT {{
  MATCH {neighbor}
  WHERE NOT coalesce({seen}, false)
  RETURN w
}} AS unseen
UNWIND entries AS pair
WITH u, unseen, pair[0] AS v, pair[1] AS entry
WITH v, entry, CASE WHEN any(w IN unseen WHERE EXISTS {{ {mutual} }}) THEN COUNT {{
  MATCH {neighbor}
  WHERE w <> u AND NOT w IN unseen AND EXISTS {{ {mutual} }}
  RETURN DISTINCT w
}} END AS now
WITH v, entry, coalesce(now < entry.common_neighbors, false) AS lost,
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
      $key    the node's key
      $other  the suggested node's key
    """
    link = q.link("(u)", "(v)", "r")
    if len(q.job.rel) > 1:
        raise q.refuse(f"one rel to create. Give that one, with the job {q.job.name!r}")
    if q.two_sided:
        link = link.replace("]-(v)", "]->(v)")
    offered = [f"EXISTS {{ (u){q.suggestion()}>(v) }}", *q.may_suggest("u", "v")]
    dating = f"\nON CREATE SET r.{bare(q.job.time)} = now" if q.job.time else ""
    return f"""{_pair(q, q.gets_list("u"), offered)}{_now(q) if q.job.time else ""}
MERGE {link}{dating}
WITH DISTINCT u, v
MATCH (u){q.suggestion("s")}{">" if q.one_way else ""}(v)
DELETE s
RETURN DISTINCT {q.key("u")} AS source, {q.key("v")} AS target"""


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
    viewer = q.lookup("u", "key") + where(q.named("u", "key"), of_viewer)
    other = q.lookup("v", "other") + where(q.named("v", "other"), of_other)
    return f"MATCH {viewer}\nMATCH {other}"


def _columns(q: QueryParts, holder: str, names: tuple[str, ...]) -> str:
    return "".join(f",\n       {q.written(holder, name)} AS {name}" for name in names)


def _refuse_two_sides(q: QueryParts) -> None:
    if q.two_sided:
        raise InputError(
            f"A user and an item have no {q.query.replace('_', ' ')}. "
            "The query 'paths' shows what connects them."
        )
