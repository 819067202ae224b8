"""What a write did, or would do."""

from dataclasses import asdict, dataclass, field

PARTS = ("nodes", "relationships", "suggestions", "similar")


@dataclass
class Counts:
    """Nodes, relationships or suggestions, by what happened to them.

    For scores, `created` means that the node or relationship got its first values, and `removed`
    that it lost its last. `skipped` are rows whose node or link is no longer there, and
    nodes or relationships whose values were left because they are not the job's.
    """

    created: int = 0
    updated: int = 0
    unchanged: int = 0
    removed: int = 0
    skipped: int = 0

    @property
    def written(self) -> int:
        return self.created + self.updated

    def add(self, outcome: str, count: int) -> None:
        setattr(self, outcome, getattr(self, outcome) + int(count))

    def __str__(self) -> str:
        return ", ".join(f"{count:,} {outcome}" for outcome, count in asdict(self).items() if count)


@dataclass
class WriteCounts:
    """The counts of each part. A dry run's equal those of the write that it stands for."""

    nodes: Counts = field(default_factory=Counts)
    relationships: Counts = field(default_factory=Counts)
    suggestions: Counts = field(default_factory=Counts)
    similar: Counts = field(default_factory=Counts)  # the entries of the items' own lists
    # How many relationships the database gains, or loses if negative.
    relationships_added: int = 0
    # The time spent comparing and writing, without any wait for streamed suggestions.
    seconds: float = field(default=0.0, compare=False)
    # Sentences on values that were left alone.
    notes: list[str] = field(default_factory=list, compare=False)

    @property
    def changed(self) -> int:
        parts = (getattr(self, name) for name in PARTS)
        return sum(part.written + part.removed for part in parts)

    def to_dict(self) -> dict[str, object]:
        """The counts as plain data for JSON."""
        return {name: v for name, v in asdict(self).items() if name not in ("seconds", "notes")}

    def __str__(self) -> str:
        parts = [f"{part}: {text}" for part in PARTS if (text := str(getattr(self, part)))]
        return "; ".join(parts) or "nothing"
