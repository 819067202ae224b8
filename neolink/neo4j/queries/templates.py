"""The library's queries. A docstring is the query's heading, and lists its parameters."""

from neolink.errors import InputError
from neolink.jobs.definition.options import JOB_LABEL
from neolink.neo4j.parameters import literal
from neolink.neo4j.queries.terms import Terms, where
from neolink.neo4j.quoting import bare
from neolink.neo4j.selection import all_of, same_tenant

_LIMIT = "LIMIT toInteger($limit)"  # JavaScript sends every number as a float.
_REASONS = ("jaccard", "adamic_adar", "paths")


def suggestions(t: Terms) -> str:
    """A node's suggestions, best first, with their reasons.
    The job's rules are checked again, so a link, a dismissal or a block holds at once.
      $key         the node's key
      $limit = 10  how many rows
    """
    whole = [
        f"entry.job = {t.name} AND entry.score IS NOT NULL AND entry.rank IS NOT NULL",
        f"EXISTS {{ (u)-[still:{t.suggested}]->(v) WHERE still = s }}",
    ]
    recounts = not (t.two_sided or t.job.cypher)
    reasons = [
        f"CASE WHEN lost THEN null ELSE entry.{name} END" if recounts else f"entry.{name}"
        for name in _REASONS
    ]
    columns = "".join(f",\n       {a} AS {b}" for a, b in zip(reasons, _REASONS, strict=True))
    columns += ", labels(v) AS labels" if len(t.labels("v")) > 1 else ""
    return f"""MATCH {t.lookup("u", "key")}{where(t.named("u", "key"), t.gets_list("u"))}
MATCH (u)-[s:{t.suggested}]->{t.node("v")}
WITH u, v, s, properties(s) AS entry
ORDER BY entry.rank
// A job may be deleting the entry. If it is still there now, it was read whole.\
{where(whole, t.may_suggest("u", "v"), t.unlinked("u", "v"))}
// Merging two nodes can leave two entries for one target.
WITH u, v, head(collect(entry)) AS entry{_recount(t) if recounts else ""}
RETURN {t.key("v")} AS suggestion, entry.score AS score, entry.rank AS rank, entry.basis AS basis,
       {"mutual" if recounts else "entry.common_neighbors"} AS common_neighbors{columns}
ORDER BY rank, suggestion
{_LIMIT}"""


def _recount(t: Terms) -> str:
    """Few nodes have a neighbour that they may not see, and only those pay for counting again."""
    neighbor, seen = t.link("(u)", t.node("w"), any_way=True), all_of(t.sees("u", "w"))
    mutual = t.link("(v)", "(w)", any_way=True)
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


def mutual_neighbors(t: Terms) -> str:
    """The neighbours that two nodes share, least connected first.
    A mutual neighbour with few links says more about the pair than a hub does.
      $key         the node's key
      $other       the suggested node's key
      $limit = 25  how many rows
    """
    _refuse_two_sides(t)
    shared = f"w <> u AND w <> v AND EXISTS {{ {t.link('(v)', '(w)', any_way=True)} }}"
    return f"""{_pair(t, t.selected("u"), t.sees("u", "v"))}
MATCH {t.link("(u)", t.node("w"), any_way=True)}
WITH DISTINCT u, v, w{where(shared, t.sees("u", "w"))}
RETURN {t.key("w")} AS neighbor, {t.written("w", "degree")} AS degree
ORDER BY degree, neighbor
{_LIMIT}"""


def paths(t: Terms) -> str:
    """The three-step paths between two nodes, those through the least connected nodes first.
    For a user and an item: an item that the user has, then another user who has both.
      $key         the node's key
      $other       the suggested node's key
      $limit = 25  how many rows
    """
    ends = (t.node("u2"), "(v2)") if t.two_sided else ("(v2)", t.node("u2"))
    apart = "v2 <> u2 AND NOT v2 IN [u, v] AND NOT u2 IN [u, v]"
    return f"""{_pair(t, t.selected("u"), t.sees("u", "v"))}
WITH DISTINCT u, v  // With both ends found first, the last step is a check, not a search.
MATCH {t.link("(u)", t.node("v2"))}
MATCH {t.link(*ends)}
MATCH {t.link("(u2)", "(v)")}
WITH DISTINCT u, v, v2, u2{where(apart, t.sees("u", "v2"), t.sees("u", "u2"))}
RETURN {t.key("v2")} AS first_step, {t.key("u2")} AS second_step
ORDER BY {t.written("v2", "degree")} * {t.written("u2", "degree")}, first_step, second_step
{_LIMIT}"""


def accept(t: Terms) -> str:
    """Turn a suggestion into a link.
    It returns no row, and changes nothing, without such a suggestion or if a rule now forbids it.
      $key    the node's key
      $other  the suggested node's key
    """
    link = t.link("(u)", "(v)", "r")
    if len(t.job.rel) > 1:
        raise t.refuse(f"one rel to create. Give that one, with the job {t.job.name!r}")
    if t.two_sided:
        link = link.replace("]-(v)", "]->(v)")
    offered = [f"EXISTS {{ (u){t.suggestion()}>(v) }}", *t.may_suggest("u", "v")]
    dating = f"\nON CREATE SET r.{bare(t.job.time)} = now" if t.job.time else ""
    return f"""{_pair(t, t.gets_list("u"), offered)}{_now(t) if t.job.time else ""}
MERGE {link}{dating}
WITH DISTINCT u, v
MATCH (u){t.suggestion("s")}{">" if t.one_way else ""}(v)
DELETE s
RETURN DISTINCT {t.key("u")} AS source, {t.key("v")} AS target"""


def _now(t: Terms) -> str:
    """The present in the type and unit of the stored times. On an unknown scale, their newest."""
    time = f"dated.{bare(t.job.time)}"
    return f"""
// The new link is dated as the others are.
WITH u, v, head(COLLECT {{
  MATCH {t.link(t.node("u2"), t.node("v2"), "dated")} WHERE {time} IS NOT NULL RETURN {time} LIMIT 1
}}) AS other, head(COLLECT {{
  MATCH (j:{JOB_LABEL} {{name: {t.name}}}) RETURN toFloatOrNull(j.newest_time)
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


def dismiss(t: Terms) -> str:
    """Remove a suggestion, and keep later runs from making it again.
    $key    the node's key
    $other  the suggested node's key
    """
    inside = ["v <> u", *same_tenant(t.job, "u", "v"), *t.selected("v")]
    return f"""{_pair(t, t.selected("u"), inside)}
MERGE (u)-[:{bare(t.job.dismissed_type)}]->(v)
WITH DISTINCT u, v
OPTIONAL MATCH (u){t.suggestion("s")}>(v)
DELETE s
RETURN DISTINCT {t.key("u")} AS source, {t.key("v")} AS target"""


def mutual_suggestions(t: Terms) -> str:
    """Pairs that are on each other's lists, by the lower of their two scores.
    $limit = 10  how many rows
    """
    _refuse_two_sides(t)
    tests = [
        test
        for a, b in ("uv", "vu")
        for test in (*t.gets_list(a), *t.may_suggest(a, b), *t.unlinked(a, b))
    ]
    return f"""MATCH {t.node("u")}{t.suggestion("forth")}>{t.node("v")}
WHERE {t.in_one_order()}
MATCH (v){t.suggestion("back")}>(u){where(list(dict.fromkeys(tests)))}
WITH u, v, max(forth.score) AS forth, max(back.score) AS back
WHERE forth IS NOT NULL AND back IS NOT NULL
RETURN {t.key("u")} AS source, {t.key("v")} AS target,
       CASE WHEN forth < back THEN forth ELSE back END AS score
ORDER BY score DESC, source, target
{_LIMIT}"""


def central(t: Terms) -> str:
    """The most central nodes by one measure.
    $measure = "pagerank"  degree, closeness, betweenness, eigenvector, or any other written
    $limit = 10            how many rows
    """
    return f"""MATCH {t.node("n")}{where(t.selected("n"))}
WITH n, n[{literal(t.job.prefix)} + $measure] AS value
WHERE value IS NOT NULL
RETURN {t.key("n")} AS key, labels(n) AS labels, value
ORDER BY value DESC, key
{_LIMIT}"""


def influencers(t: Terms) -> str:
    """The nodes with the highest PageRank, with their other centralities.
    $limit = 10  how many rows
    """
    measures = ("pagerank", "degree", "closeness", "betweenness", "eigenvector")
    scored = f"{t.written('n', 'pagerank')} IS NOT NULL"
    return f"""MATCH {t.node("n")}{where(scored, t.selected("n"))}
RETURN {t.key("n")} AS key, labels(n) AS labels{_columns(t, "n", measures)}
ORDER BY pagerank DESC, key
{_LIMIT}"""


def brokers(t: Terms) -> str:
    """The nodes that link to the most clusters other than their own.
    It needs written communities, or else written clusters.
      $limit = 10  how many rows
    """
    own, reached = (
        f"coalesce({t.written(node, 'community')}, {t.written(node, 'cluster')})" for node in "uw"
    )
    return f"""MATCH {t.link(t.node("u"), t.node("w"), any_way=True)}{where(t.selected("u", "w"))}
WITH u, {own} AS cluster,
     w, {reached} AS reached
WHERE reached <> cluster
RETURN {t.key("u")} AS key, cluster, count(DISTINCT reached) AS other_clusters,
       count(DISTINCT w) AS outside_neighbors, {t.written("u", "betweenness")} AS betweenness
ORDER BY other_clusters DESC, outside_neighbors DESC, coalesce(betweenness, 0) DESC, key
{_LIMIT}"""


def strongest_ties(t: Terms) -> str:
    """The links whose ends share the most, and the least connected, neighbours.
    Users and items share no neighbours, so there the Katz score decides.
      $limit = 10  how many rows
    """
    return _ties(t, "adamic_adar", " DESC")


def weakest_ties(t: Terms) -> str:
    """The links whose ends' neighbourhoods overlap least: bridges, and chance contacts.
    Users and items share no neighbours, so there the Katz score decides.
      $limit = 10  how many rows
    """
    return _ties(t, "jaccard", "")


def freshness(t: Terms) -> str:
    """When a job's last full run finished, what it read, and whether the job runs or has failed."""
    return f"""MATCH (j:{JOB_LABEL} {{name: {t.name}}})
WITH j, coalesce(j.lease_until > datetime(), false) AS running
RETURN j.name AS job, toString(j.finished_at) AS finished_at,
       round(duration.inSeconds(j.finished_at, datetime()).seconds / 3600.0, 2) AS hours_ago,
       j.nodes AS nodes, j.edges AS edges, running,
       j.failed_at IS NOT NULL OR (j.started_at IS NOT NULL AND NOT running) AS failed"""


def _ties(t: Terms, score: str, order: str) -> str:
    once, scored = "u <> v" if t.one_way else t.in_one_order(), t.written("r", score)
    scores = ("common_neighbors", "jaccard", "adamic_adar", "katz")
    return f"""MATCH {t.link(t.node("u"), t.node("v"), "r")}\
{where(f"{once} AND {scored} IS NOT NULL", t.selected("u", "v"))}
RETURN DISTINCT {t.key("u")} AS source, {t.key("v")} AS target{_columns(t, "r", scores)}
ORDER BY {score}{order}, katz{order}, source, target
{_LIMIT}"""


def _pair(t: Terms, of_viewer: list[str], of_other: list[str]) -> str:
    viewer = t.lookup("u", "key") + where(t.named("u", "key"), of_viewer)
    other = t.lookup("v", "other") + where(t.named("v", "other"), of_other)
    return f"MATCH {viewer}\nMATCH {other}"


def _columns(t: Terms, holder: str, names: tuple[str, ...]) -> str:
    return "".join(f",\n       {t.written(holder, name)} AS {name}" for name in names)


def _refuse_two_sides(t: Terms) -> None:
    if t.two_sided:
        raise InputError(
            f"A user and an item have no {t.query.replace('_', ' ')}. "
            "The query 'paths' shows what connects them."
        )


READING = (
    *(suggestions, mutual_neighbors, paths, mutual_suggestions),
    *(central, influencers, brokers, strongest_ties, weakest_ties, freshness),
)
WRITING = (accept, dismiss)
