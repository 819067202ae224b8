"""The lines of one job, each with its evidence."""

from collections.abc import Iterator

import pandas as pd

from neolink.errors import InputError
from neolink.graph import Graph
from neolink.jobs.proposal import name_hints
from neolink.jobs.proposal.candidate_links import Candidate, likely_times, many_to_many
from neolink.jobs.proposal.commented_toml import Line
from neolink.jobs.proposal.name_hints import says
from neolink.jobs.proposal.schema_sample import MOST_SCANNED, Property, Schema
from neolink.neo4j.quoting import quote

_NUMBERS = {"INTEGER", "FLOAT"}


def proposed_options(schema: Schema, job: Candidate, check_keys: bool) -> list[Line]:
    parts = (_direction, _time_and_weight, _ratings, _other_types, _tenants, _attributes)
    lines = [*_selection(schema, job), *_keys(schema, job, check_keys)]
    return lines + [line for part in parts for line in part(schema, job)]


def _selection(schema: Schema, job: Candidate) -> Iterator[Line]:
    def nodes(label: str) -> str:
        return f"{schema.label(label).count:,} nodes"

    links = job.links
    why = f"{schema.counts[links.type]:,} relationships"
    if links.count < 0.9 * schema.counts[links.type]:
        why += f". Unsure: only about {links.count:,} join these labels"
    if not (job.via or many_to_many(links)):
        why += ". Unsure: most nodes at one end have only one, which leaves little to predict"
    yield Line("label", job.label, nodes(job.label))
    yield Line("rel", links.type, why)
    if job.via:
        joins = f"its {job.label} to its {job.target}" if job.onward else f"a few {job.label}"
        yield Line("via", job.via, f"{nodes(job.via)}; each joins {joins} nodes")
    if job.onward:
        yield Line("target_rel", job.onward.type, f"{job.onward.count:,} relationships")
    if job.target != job.label:
        yield Line("target_label", job.target, nodes(job.target))


def _keys(schema: Schema, job: Candidate, check: bool) -> Iterator[Line]:
    found = [_key(schema, label, check) for label in job.labels]
    complete = all(name for name, _, _ in found)
    for option, label, (name, why, _) in zip(
        ("key", "target_key"), job.labels, found, strict=False
    ):
        adding = "" if name else f"MATCH (n:{quote(label)}) SET n.uid = randomUUID()"
        yield Line(option, name or "uid", why, complete, adding)
    if complete and (conditions := [f"({where})" for _, _, where in found if where]):
        why = "Unsure: a few nodes have no key, and are left out"
        yield Line("where", " AND ".join(conditions), why)


def _key(schema: Schema, label: str, check: bool) -> tuple[str | None, str, str | None]:
    """The key, its evidence, and the condition that leaves out nodes without it."""
    properties = schema.label(label).properties
    dates = likely_times(properties)

    def is_vouched_for(name: str) -> bool:
        return (label, name) in schema.constrained or says(name, name_hints.KEY)

    def doubts(name: str) -> tuple[bool, ...]:
        free = (label, name) not in schema.constrained
        is_text = properties[name].types == {"STRING"}
        return free, not says(name, name_hints.KEY), name != "id", not is_text

    def may_be_key(name: str, held: Property) -> bool:
        unique = held.types <= {"STRING", *_NUMBERS} and held.share >= 0.9 and held.values.is_unique
        measured = "FLOAT" in held.types or (name in dates and says(name, name_hints.TIME))
        return unique and (is_vouched_for(name) or not measured)

    names = sorted((name for name in properties if may_be_key(name, properties[name])), key=doubts)
    faults = []
    for name in names[:3]:
        for where in (None, f"NOT n:{quote(label)} OR n.{quote(name)} IS NOT NULL"):
            if not check and not where and properties[name].share < 1:
                continue
            if check and (fault := schema.key_fault(label, name, where)):
                faults.append(fault)
            elif (label, name) in schema.constrained:
                return name, "a constraint keeps it unique", where
            else:
                seen = "now" if check else "in a sample"
                return name, f"unique {seen}. Unsure: no constraint keeps it so", where
    lack = f"Unsure: no property tells all {label} nodes apart, and --write needs one."
    return None, " ".join([lack, *faults[:1], "To add one, run this and then init again:"]), None


def _direction(schema: Schema, job: Candidate) -> Iterator[Line]:
    name = job.links.type
    mutual, repeated = job.links.backward.get(name, 0), job.links.forward.get(name, 0)
    if job.label == job.target and job.onward:
        yield Line("directed", True, f"from the {name} end to the {job.onward.type} end")
    elif job.label == job.target and not job.via:
        why = f"{mutual:.0%} of the links are also stored the other way"
        if mutual >= 0.95:
            yield Line("directed", False, why)
        elif mutual >= 0.05 and not says(name, name_hints.TWO_WAY):
            yield Line("directed", True, why)
        else:
            why += ". Unsure: make it true only if a link can hold one way and not the other"
            yield Line("directed", says(name, name_hints.ONE_WAY), why)
    if job.via or repeated >= 0.02:
        why = f"{repeated:.0%} of the links repeat"
        why = f"a pair can share more than one {job.via}" if job.via else why
        yield Line("include_linked", True, f"Unsure: {why}. This suggests repeats too", False)


def _time_and_weight(schema: Schema, job: Candidate) -> Iterator[Line]:
    links = job.links
    properties = schema.label(job.via).properties if job.via else links.properties
    holders = f"(:{quote(links.start)})-[x:{quote(links.type)}]->(:{quote(links.end)})"

    def checked(option: str, name: str, why: str) -> Line:
        values = schema.values(f"(x:{quote(job.via)})" if job.via else holders, name)
        if values.isna().mean() > 0.5 or values.nunique() < 2:
            return Line(option, name, "Unsure: it is mostly missing, or always the same", False)
        try:
            rows = pd.DataFrame({"source": 0, "target": 1, option: values})
            Graph.from_edges(rows, **{option: option})  # type: ignore[arg-type]
        except InputError as error:
            return Line(option, name, f"Unsure: it cannot be read as it is. {error}", False)
        if values.hasnans:
            why += f"; {values.isna().sum():,} lack it"
        if len(values) == MOST_SCANNED:
            why += f". Unsure: only the first {MOST_SCANNED:,} were checked"
        return Line(option, name, why)

    dates, dated = likely_times(properties), False
    for name, why in list(dates.items())[:3]:
        if dated or says(name, name_hints.LATER):
            yield Line("time", name, f"Unsure: {why}, but is it when the link was made?", False)
        else:
            yield (line := checked("time", name, why))
            dated = line.active
    amounts = [
        name
        for name, held in properties.items()
        if held.types <= _NUMBERS and name not in dates and not says(name, name_hints.KEY)
        if held.values.min() >= 0
    ]
    if named := [name for name in amounts if says(name, name_hints.WEIGHT)]:
        yield checked("weight", named[0], "numbers of 0 or more, named as a strength")
    elif amounts and not job.via:
        yield Line("weight", amounts[0], "Unsure: use it if more means a stronger link", False)


def _ratings(schema: Schema, job: Candidate) -> Iterator[Line]:
    for name, held in (job.onward or job.links).properties.items():
        if held.types <= _NUMBERS and says(name, name_hints.RATING) and held.values.nunique() > 1:
            low, high = held.values.min(), held.values.max()
            why = f"Unsure: from {low:g} to {high:g}. A low one is then no link, but a signal"
            yield Line("rel_where", f"r.{quote(name)} > {(low + high) / 2:g}", why, False)
            return


def _other_types(schema: Schema, job: Candidate) -> Iterator[Line]:
    blocks, suspects, copies, context = [], [], [], []
    for name, count in schema.counts.items():
        starts, ends = schema.ends[name]
        if name in job.types or not (starts | ends) & set(job.labels):
            continue
        between = any(
            a in starts and b in ends for a, b in [(job.label, job.target), (job.target, job.label)]
        )
        if says(name, name_hints.BLOCK):
            blocks += [name] if between else []
        elif (
            between
            and job.label == job.target
            and count < job.links.count / 4
            and not says(name, f"{name_hints.WANTED}|{name_hints.ONE_WAY}|{name_hints.TWO_WAY}")
        ):
            suspects.append(name)
        elif _gives_links_away(schema, job, name, between):
            copies.append(name)
        else:
            context.append(name)

    def counted(names: list[str]) -> str:
        return ", ".join(f"{schema.counts[name]:,} {name}" for name in names)

    if blocks:
        why = f"{counted(blocks)}: never suggest these pairs. Unsure: judged by the name"
        yield Line("exclude", blocks, why)
    if suspects:
        why = f"Unsure: {counted(suspects)}: rare, as blocks are. If they are not, add to context"
        yield Line("exclude", blocks + suspects, why, False)
    if context:
        why = f"{counted(context)}: they inform, and are not predicted"
        yield Line("context", context, why + _context_times(schema, job, context))
    if copies:
        why = (
            f"Unsure: nearly every linked pair also shares {', '.join(copies)}. If that only "
            "restates the links, training would see the answers"
        )
        yield Line("context", context + copies, why, False)


def _context_times(schema: Schema, job: Candidate, context: list[str]) -> str:
    """Context is read with the links' time, so which types have that, and which have another."""
    own = likely_times(schema.label(job.via).properties if job.via else job.links.properties)
    if (time := next(iter(own), None)) is None:
        return ""
    times = {
        each.type: [*likely_times(each.properties)]
        for each in schema.patterns
        if each.type in context
    }
    dated = [name for name, found in times.items() if time in found]
    others = [
        f". Unsure: {name} is dated by {found[0]}, but only {time} is read"
        for name, found in times.items()
        if found and time not in found
    ]
    return (f". Dated by {time}: {', '.join(dated)}" if dated else "") + "".join(others)


def _gives_links_away(schema: Schema, job: Candidate, name: str, between: bool) -> bool:
    """As WROTE does for COAUTHOR, and the reverse. A view before a purchase is a real signal."""
    if job.label != job.target and not (job.via and between):
        return False
    step = f"-[:{quote(name)}]-"
    joined = {name: f"EXISTS {{ (a){step if between else f'{step}(){step}'}(b) }}"}
    return schema.try_on_pairs(job.pairs, job.count, joined)[name].mean() > 0.95


def _tenants(schema: Schema, job: Candidate) -> Iterator[Line]:
    sources, targets = (schema.label(label).properties for label in (job.label, job.target))
    names = [
        name
        for name, held in sources.items()
        if name in targets and held.types | targets[name].types <= {"STRING", *_NUMBERS}
        if says(name, name_hints.TENANT) or held.values.nunique() > 1
    ]
    names.sort(
        key=lambda name: (not says(name, name_hints.TENANT), -sources[name].values.nunique())
    )
    equal = {name: f"a.{quote(name)} = b.{quote(name)}" for name in names}
    agreement, settled = schema.try_on_pairs(job.pairs, job.count, equal), False
    for name in names:
        source, target, same = sources[name], targets[name], agreement[name].dropna()
        shares = [held.values.value_counts(normalize=True).to_dict() for held in (source, target)]
        chance = sum(share * shares[1].get(value, 0) for value, share in shares[0].items())
        inside, held = same.mean() if len(same) else 0, min(source.share, target.share)
        named, beyond_chance = says(name, name_hints.TENANT), 1 - inside < (1 - chance) / 4
        why = (
            f"{held:.0%} of the nodes have it, with {len(shares[0]):,} values in the sample, and "
            f"{inside:.1%} of the links stay inside one"
        )
        strong = held >= 0.9 and inside >= (0.9 if named else 0.99)
        if strong and not settled and (named or (beyond_chance and chance ** len(same) < 1e-3)):
            settled = True
            yield Line("within", name, f"A tenant: {why}. Nodes without it get no suggestions")
        elif named or beyond_chance:
            yield Line("within", name, f"Unsure: a tenant? {why}", False)


def _attributes(schema: Schema, job: Candidate) -> Iterator[Line]:
    conditions = []
    for name, held in schema.label(job.target).properties.items():
        value = f"n.{quote(name)}"
        if held.types == {"BOOLEAN"} and says(name, name_hints.GONE):
            conditions.append(f"NOT coalesce({value}, false)")
        elif held.types <= {"BOOLEAN", *_NUMBERS} and says(name, name_hints.AVAILABLE):
            conditions.append(value if "BOOLEAN" in held.types else f"{value} > 0")
    if conditions:
        yield Line("target_where", " AND ".join(conditions), "Unsure: suggest only these?", False)
    categories = {
        name
        for label in job.labels
        for name, held in schema.label(label).properties.items()
        if held.types == {"STRING"} and 1 < held.values.nunique() <= len(held.values) / 5
        if not says(name, f"{name_hints.TENANT}|{name_hints.TIME}")
    }
    if categories:
        why = "Unsure: many nodes share their values. Use those that may sway a suggestion"
        yield Line("properties", sorted(categories), why, False)
