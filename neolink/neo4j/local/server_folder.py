"""Where local servers keep their files, and what one remembers between starts."""

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from neolink.errors import NeolinkError
from neolink.runtime.atomic_files import replacing

_FORMAT = 1


class LocalServerError(NeolinkError):
    """The local server could not be downloaded, started or stopped."""


def user_folder() -> Path:
    return Path(os.environ.get("NEOLINK_HOME") or "~/.neolink").expanduser().resolve()


def cache_folder() -> Path:
    """The downloads, which all of a user's servers share."""
    return Path(os.environ.get("NEOLINK_CACHE") or user_folder() / "cache").expanduser().resolve()


@dataclass
class State:
    """The last start of a server. `pid` may be stale."""

    version: str
    port: int
    pid: int | None = None
    options: dict[str, Any] = field(default_factory=dict)


class Home:
    """One server's folder. Everything under `run` is made anew at each start."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.data = path / "data"
        self.password = path / "password"
        self.lock = path / "start.lock"
        self.run = path / "run"
        self.plugins = self.run / "plugins"
        self.log = self.run / "console.log"
        self._state = path / "neolink-server.json"

    def create(self) -> None:
        """Make the folder, unless it belongs to something else, such as another Neo4j."""
        taken = [path for path in (self.data, self.run, self.password) if path.exists()]
        if taken and not self._state.exists():
            raise LocalServerError(
                f"{taken[0]} was not made by neolink. Give the local server an empty folder."
            )
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)

    def has_database(self) -> bool:
        """Until the first start, `data` holds only the password's hash, in `dbms`."""
        return any(path.name != "dbms" for path in self.data.glob("*"))

    def read_state(self) -> State | None:
        try:
            stored = json.loads(self._state.read_bytes())
            return State(stored["version"], stored["port"], stored["pid"], stored["options"])
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise LocalServerError(f"Cannot read {self._state}: {error}") from error

    def write_state(self, state: State) -> None:
        with replacing(self._state, private=True) as draft:
            draft.write_text(json.dumps({"format": _FORMAT, **asdict(state)}), "utf-8")
