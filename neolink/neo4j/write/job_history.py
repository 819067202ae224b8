"""What a call leaves on its job's node about itself: the definition, the sizes and the time."""

import json
from collections.abc import Mapping
from datetime import UTC, datetime

from neolink.jobs.definition import option_changes
from neolink.jobs.definition.job_options import READING, with_role
from neolink.jobs.definition.option_kinds import Role
from neolink.neo4j.errors import ConflictError, ShrunkError
from neolink.neo4j.job_node import identity, storable
from neolink.neo4j.job_plan import Plan
from neolink.neo4j.read.graph_reader import Reading
from neolink.neo4j.read.selection_checks import names_in_use
from neolink.neo4j.read.selection_size import Size, reach
from neolink.neo4j.rule_cypher import ban_types
from neolink.neo4j.write.ownership import Ownership

_COUNTED = {
    "sources": "nodes that the rules let have a list",
    "targets": "nodes that the rules let appear in a list",
    "links": "relationships that meet rel_where",
}


class JobHistory:
    """Made under the lease. Unless `force` is given, it refuses a graph that has shrunk."""

    def __init__(self, owner: Ownership, plan: Plan, size: Size, force: bool):
        self._owner, self._plan = owner, plan
        self._full = plan.full and not plan.lists_a_part
        self._size = {} if plan.reads_a_part else size._asdict()
        if owner.job_node.fields.get("definition") != plan.job_node.fields.get("definition"):
            raise ConflictError(
                f"The job {plan.job_node.name!r} was redefined while this call started. Call again."
            )
        # By the job's own rules, whatever this call adds to them.
        old, new, rules = plan.kept, plan.job, with_role(Role.RULE)
        self._reach = reach(owner.scanner, old) if old else {}
        if not force:
            self._check_not_shrunk(self._size | self._reach)
        self._new_rules = not (old and new and old.options(rules) == new.options(rules))
        if new and self._new_rules:
            self._reach = reach(owner.scanner, new)
        if self._full:
            owner.note(started_at=datetime.now(UTC))

    def begin_write(self, reading: Reading | None, all_sources: bool) -> None:
        """Store the definition just before the first change, once the read has shown it sound."""
        owner, plan, job = self._owner, self._plan, self._plan.job
        # Without `run`, replacing all the lists is as full as a job gets.
        self._full |= all_sources and not plan.settled
        if job is None:
            return
        read = reading.nodes.definition if reading else None
        if plan.restates:
            if read and not plan.settled:
                job = option_changes.edited(job, read.options(set(READING) - {"properties"}))
            owner.note(
                definition=json.dumps(storable(job), ensure_ascii=False),
                settled=plan.settled,
                selection=json.dumps(identity(job), sort_keys=True, ensure_ascii=False),
                labels=list(job.key_of),
                # If this call stops early, the next must not be measured by other rules.
                **(self._reach if self._new_rules else {}),
            )
        in_use = names_in_use(owner.scanner, "relationshipTypes")
        seen = set(ban_types(job)) & {*in_use, *owner.job_node.names_in("rule_types")}
        owner.note(rule_types=sorted(seen) or None)
        if reading and read and read.time == job.time and not plan.reads_a_part:
            owner.note(newest_time=reading.newest_time)

    def finish(self, quality: str | None) -> None:
        """Record a full run as the last finished one, which the next is measured against."""
        owner, plan = self._owner, self._plan
        if plan.full or not owner.job_node.exists:  # It may have had nothing to write.
            self.begin_write(None, False)
        if self._full or plan.restates or not plan.settled:
            owner.note(**self._size, **self._reach)
        if self._full:
            ended = dict.fromkeys(("started_at", "failed_at", "error"))
            owner.note(finished_at=datetime.now(UTC), quality=quality, **ended)

    def _check_not_shrunk(self, sizes: Mapping[str, int | None]) -> None:
        job_node = self._owner.job_node
        for what, now in sizes.items():
            if now is not None and now * 2 < (before := job_node.number(what)):
                raise ShrunkError(
                    f"The selection has {now:,} {_COUNTED.get(what, what)}, less than half of the "
                    f"{before:,} at the last run of the job {job_node.name!r}. If no import has "
                    "failed, run it with --force (force=True in Python)."
                )
