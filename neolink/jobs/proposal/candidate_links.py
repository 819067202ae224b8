"""The links that might be worth predicting, by the shape of the graph, the likeliest first."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from neolink.jobs.proposal import name_hints
from neolink.jobs.proposal.name_hints import says
from neolink.jobs.proposal.schema_sample import Pattern, Property, Schema
from neolink.neo4j.quoting import quote

_SMALL_GROUP = 12  # about the most authors that a typical paper has
_DATES = {"DATE", "LOCAL DATETIME", "ZONED DATETIME"}
# Years, and 1980 to 2100 in seconds, milliseconds, microseconds and nanoseconds.
_TIME_RANGES = [(1800, 2100), *((3e8 * 1000**power, 4.1e9 * 1000**power) for power in range(4))]


@dataclass
class Candidate:
    likelihood: float  # the number of links, times a factor for each hint
    label: str
    links: Pattern
    target: str
    via: str | None = None
    onward: Pattern | None = None  # from the middle node to the target, if by another step

    @property
    def types(self) -> set[str]:
        return {self.links.type, (self.onward or self.links).type}

    @property
    def count(self) -> int:
        return (self.onward or self.links).count

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys([self.label, self.target]))

    @property
    def pairs(self) -> str:
        """The Cypher that matches each link's ends as `a` and `b`."""
        path = f"(a:{quote(self.label)})-[:{quote(self.links.type)}]-"
        if self.via:
            path += f"(:{quote(self.via)})-[:{quote((self.onward or self.links).type)}]-"
        apart = "a <> b" if self.label == self.target else f"NOT a:{quote(self.target)}"
        return f"{path}(b:{quote(self.target)}) WHERE {apart}"


def candidates(schema: Schema) -> list[Candidate]:
    found = []
    for links in schema.patterns:
        found.append(_direct(schema, links))
        if not says(links.type, name_hints.BLOCK):
            found += _through_middle_nodes(schema, links)
    return sorted(found, key=lambda candidate: -candidate.likelihood)


def many_to_many(links: Pattern) -> bool:
    return min(links.per_start, links.per_end) > 1


def likely_times(properties: dict[str, Property]) -> dict[str, str]:
    """The properties that look like times, the likeliest first, each with its evidence."""
    found = {name: why for name, held in properties.items() if (why := _time_evidence(name, held))}

    def doubts(name: str) -> tuple[bool, ...]:
        return (
            properties[name].share < 0.5,
            says(name, name_hints.LATER),
            not says(name, name_hints.TIME),
        )

    return {name: found[name] for name in sorted(found, key=doubts)}


def _time_evidence(name: str, held: Property) -> str | None:
    if held.types <= _DATES:
        return "stored as dates"
    if not held.types <= {"INTEGER", "FLOAT", "STRING", *_DATES} or says(name, name_hints.KEY):
        return None
    numbers = pd.to_numeric(held.values, errors="coerce")
    iso = held.values.astype(str).str.match(r"\d{4}-\d\d-\d\d").all()
    if iso or any(numbers.between(*span).all() for span in _TIME_RANGES):
        ordered = held.values.astype(str) if iso else numbers
        return f"sampled values from {ordered.min()} to {ordered.max()}"
    return (
        "named like a time" if says(name, name_hints.TIME) and not says(name, r"times\b") else None
    )


def _hint(name: str) -> float:
    factors = {
        name_hints.BLOCK: 1e-9,
        name_hints.GLANCE: 0.3,
        name_hints.WANTED: 10,
        name_hints.TRAIT: 0.1,
    }
    return next((factor for pattern, factor in factors.items() if says(name, pattern)), 1)


def _direct(schema: Schema, links: Pattern) -> Candidate:
    count, ends = links.count, (links.start, links.end)
    if links.start != links.end:
        # Where its pairs mostly have a commoner type too, this one is the end of a funnel.
        steps = (schema.counts.get(name, 0) for name, s in links.forward.items() if s > 0.5)
        count += sum(step for step in steps if step > schema.counts[links.type])
    label, target = ends[::-1] if says(links.type, "by$") else ends
    shape = 1 if many_to_many(links) else 0.01
    return Candidate(count * shape * _hint(links.type), label, links, target)


def _through_middle_nodes(schema: Schema, links: Pattern) -> Iterator[Candidate]:
    sides = [
        (links.start, links.end, links.per_start, links.per_end),
        (links.end, links.start, links.per_end, links.per_start),
    ]
    for label, via, per_member, members in sides if links.start != links.end else ():
        dated = bool(likely_times(schema.label(via).properties))
        inward = (via == links.end) != says(links.type, "by$")  # as in PLACED, or PLACED_BY
        if says(via, name_hints.PERSON) and not says(via, name_hints.EVENT):
            continue
        if 1 < members <= _SMALL_GROUP and per_member > 1:
            # A paper: a few members, who all joined it at one time, which is the paper's.
            named = says(links.type, name_hints.GROUP)
            chosen = not named and says(links.type, f"{name_hints.WANTED}|{name_hints.GLANCE}")
            if (inward and not chosen) or (named and says(label, name_hints.PERSON)):
                factor = 2 if named or (dated and not likely_times(links.properties)) else 0.05
                yield Candidate(links.count * factor * _hint(links.type), label, links, label, via)
        for onward in schema.patterns if members == 1 else ():
            # An order: it has one owner, and points to things that other orders point to.
            leads_on = onward is not links and onward.start == via != onward.end
            if leads_on and onward.per_end > 1 and not says(onward.type, name_hints.BLOCK):
                shaped = inward and not likely_times(onward.properties)
                if says(via, name_hints.EVENT) and not says(onward.end, name_hints.TRAIT):
                    factor = 20.0
                else:
                    factor = _hint(onward.type) * (2 if shaped else 0.05)
                # An order's one shop or status is less likely the point than its products.
                factor *= 1 if onward.per_start > 1 else 0.2
                # Of an order's owners, one that points to it is likelier than one it points to.
                factor *= 1 if inward or says(label, name_hints.PERSON) else 0.2
                yield Candidate(onward.count * factor, label, links, onward.end, via, onward)
