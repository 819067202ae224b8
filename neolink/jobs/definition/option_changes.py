"""What one call may change in a known job, and what a new definition would lose of an old one."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from neolink.errors import InputError
from neolink.jobs.definition.job_options import (
    CONDITIONS,
    DEFAULTS,
    OPTIONS,
    RANKINGS,
    Definition,
    with_role,
)
from neolink.jobs.definition.option_kinds import Role

_NARROWING = ("source_where", "target_where")
_BAN_LISTS = [name for name in with_role(Role.RULE) if OPTIONS[name].kind.several]
_ADDING_UP = (*_BAN_LISTS, "params", "max_per", *_NARROWING)
# Giving the first sets these aside: a threshold, for one, belongs to its way of ranking.
_SETS_ASIDE = {
    **dict.fromkeys(RANKINGS, (*RANKINGS, "min_score")),
    "k": ("n",),
    "weight": ("cost",),
    "cost": ("weight",),
}


def conflicts(job: Definition, given: Mapping[str, Any], settled: bool = True) -> list[str]:
    """What a call gives that the job has otherwise. Until it is `settled`, only rules count."""
    found = []
    for name, value in given.items():
        role, held = OPTIONS[name].role, getattr(job, name)
        if name == "params":
            shared = [each for each in value if each in held]
            found += [
                change(f"params.{p}", held[p], value[p]) for p in shared if held[p] != value[p]
            ]
        elif name == "max_per":
            found += _looser(held, {**held, **value})
        elif value == held or _is_free(job, name, settled):
            continue
        elif name in ("weight", "cost") and (other := job.options(_SETS_ASIDE[name])):
            found.append(f"{name} = {show(value)} would replace {describe(other)}")
        elif role is Role.SELECTION or held not in (None, ()):
            found.append(change(name, held, value))
    return found


def _is_free(job: Definition, name: str, settled: bool) -> bool:
    role = OPTIONS[name].role
    if role is Role.STAGE or name in ("job", *_BAN_LISTS):
        return True
    if name == "directed" and job.target_label:  # It has no effect there.
        return True
    # An unsettled job would remember the condition, so it cannot be one for this call alone.
    return name in _NARROWING if settled else role is not Role.RULE


def merged(options: Mapping[str, Any], more: Mapping[str, Any]) -> dict[str, Any]:
    """Options from two places of one call. A rule cannot be given in both, or one would be lost."""
    for name in with_role(Role.RULE):
        if name in options and more.get(name, options[name]) != options[name]:
            raise InputError(
                f"{name} is given twice, as {show(options[name])} and {show(more[name])}."
            )
    return {**options, **more}


def for_call(job: Definition, given: Mapping[str, Any]) -> Definition:
    """The job with a call's options. Rules are added to the job's, and the rest replace its own."""
    return edited(job, added(job.options(_ADDING_UP), given))


def added(held: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Both sets of options. Where both have a rule that can add up, it does."""
    options = {**held, **given}
    for name in held.keys() & given.keys() & set(_ADDING_UP):
        if name in _BAN_LISTS:
            options[name] = tuple(sorted({*held[name], *given[name]}))
        elif name in ("params", "max_per"):
            options[name] = {**held[name], **given[name]}
        elif held[name] != given[name]:
            options[name] = _both(held[name], given[name])
    return options


def edited(job: Definition, given: Mapping[str, Any]) -> Definition:
    """The job with these options in place of its own."""
    changed = [name for name, value in given.items() if value not in (None, getattr(job, name))]
    if given.get("k"):
        changed.append("k")
    aside = {other: DEFAULTS[other] for name in changed for other in _SETS_ASIDE.get(name, ())}
    return replace(job, **aside | dict(given))


def lost_rules(old: Definition, new: Definition) -> list[str]:
    """Each rule of `old` that `new` drops or changes, as a phrase. Added rules are no loss."""
    lost = []
    for name in with_role(Role.RULE):
        before, after = getattr(old, name), getattr(new, name)
        if name == "params":
            cypher = " ".join(getattr(old, each) or "" for each in (*CONDITIONS, "cypher"))
            used = cypher.replace("`", "")
            changed = [p for p in before if f"${p}" in used and after.get(p) != before[p]]
            lost += [change(f"params.{p}", before[p], after.get(p)) for p in changed]
        elif name == "max_per":
            lost += _looser(before, after)
        elif before and (set(before) - set(after) if name in _BAN_LISTS else before != after):
            lost.append(change(name, before, after))
    return lost


def describe(options: Mapping[str, Any]) -> str:
    """
    >>> describe({"exclude": ("BLOCKED",), "directed": True})
    "exclude = 'BLOCKED', directed = true"
    """
    return ", ".join(f"{name} = {show(value)}" for name, value in options.items())


def show(value: Any) -> str:
    """A value for one line of a message."""
    if value is None or value == ():
        return "none"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, tuple | list):
        value = value[0] if len(value) == 1 else list(value)
    text = repr(" ".join(value.split()) if isinstance(value, str) else value)
    return text if len(text) <= 200 else f"{text[:200]}..."


def change(name: str, before: Any, after: Any) -> str:
    if after is None or after == ():
        return f"{name} = {show(before)} would be dropped"
    return f"{name} = {show(before)} would become {show(after)}"


def _looser(before: Mapping[str, int], after: Mapping[str, int]) -> list[str]:
    """Each limit of `max_per` that is dropped or raised, as a phrase."""
    looser = [name for name, most in before.items() if name not in after or after[name] > most]
    return [change(f"max_per.{name}", before[name], after.get(name)) for name in looser]


def _both(one: str, other: str) -> str:
    # The line breaks end any comment in the user's text.
    return f"(\n{one}\n) AND (\n{other}\n)"
