"""Find, watch and end a server's process, and choose its port."""

import os
import re
import socket
import subprocess
import sys
import time
from contextlib import suppress

import psutil

from neolink.neo4j.local.launch_commands import HOST, home_argument
from neolink.neo4j.local.server_folder import Home, LocalServerError, State

_IS_WINDOWS = os.name == "nt"
_POLL_SECONDS = 0.05
_START_SECONDS = 600  # Recovery after a crash can be slow.
_STOP_SECONDS = 120
# Windows has no SIGTERM. Java shuts down cleanly on Ctrl-C, which only a process that has joined
# the server's console can send.
_PRESS_CTRL_C = """
import ctypes, sys
windows = ctypes.windll.kernel32
windows.FreeConsole()
joined = windows.AttachConsole(int(sys.argv[1])) and windows.SetConsoleCtrlHandler(None, True)
sys.exit(not (joined and windows.GenerateConsoleCtrlEvent(0, 0)))
"""
# A console of the process's own, which nobody sees. Only Windows has the flag.
OWN_CONSOLE = getattr(subprocess, "CREATE_NO_WINDOW", 0)
_CAUSES = (  # the most telling first
    r'^Exception in thread "main" \S+: (.+)',
    r"^Caused by: (.+)",
    r" ERROR +(.+)",
    r"^(?!WARNING|Error: (?:Could not create|A fatal))(\S.*)",
)


def find(home: Home, state: State | None) -> psutil.Process | None:
    """The home's server. The command line tells it from a process that has reused its number."""
    if state is not None and state.pid is not None:
        with suppress(psutil.Error):
            process = psutil.Process(state.pid)
            if home_argument(home) in process.cmdline():
                return process
    return None


def wait_until_started(process: psutil.Process, home: Home) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while time.monotonic() < deadline:
        ended = _has_ended(process)
        log = home.log.read_text("utf-8", errors="replace")
        if ended:
            raise LocalServerError(f"Neo4j did not start: {cause_in(log)} (see {home.log})")
        if re.search(r"INFO +Started\.$", log, re.MULTILINE):
            return
        time.sleep(_POLL_SECONDS)
    raise LocalServerError(f"Neo4j did not start in {_START_SECONDS} s (see {home.log})")


def cause_in(log: str) -> str:
    """The line of a failed start's output that says most."""
    for pattern in _CAUSES:
        if lines := re.findall(pattern, log, re.MULTILINE):
            return lines[-1].strip()
    return "it ended with no message"


def end(process: psutil.Process, force: bool) -> None:
    """Ask for a clean shutdown, and kill a server that ignores it. Its log makes that safe."""
    ask = _press_ctrl_c if _IS_WINDOWS else psutil.Process.terminate
    for send in (psutil.Process.kill,) if force else (ask, psutil.Process.kill):
        with suppress(psutil.NoSuchProcess):
            send(process)
        deadline = time.monotonic() + _STOP_SECONDS
        while time.monotonic() < deadline:
            if _has_ended(process):
                return
            time.sleep(_POLL_SECONDS)
    raise LocalServerError(f"The local server (process {process.pid}) does not stop.")


def _press_ctrl_c(process: psutil.Process) -> None:
    command = [sys.executable, "-c", _PRESS_CTRL_C, str(process.pid)]
    if subprocess.run(command, capture_output=True, creationflags=OWN_CONSOLE).returncode:
        process.kill()  # It has no console, so waiting would gain nothing.


def _has_ended(process: psutil.Process) -> bool:
    """A zombie counts, since nobody may ever collect it, but only once its threads have gone."""
    try:
        if not process.is_running():
            return True
        return process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1
    except psutil.NoSuchProcess:
        return True


def choose_port(wanted: int | None, last: int | None) -> int:
    """The wanted port, else the last one while it is free, else any free one."""
    if wanted is None:
        with suppress(OSError):
            return _bind(last or 0)
        return _bind(0)
    try:
        return _bind(wanted)
    except OSError as error:
        raise LocalServerError(
            f"Cannot listen on port {wanted}: {error.strerror}. Choose another port, or none."
        ) from error


def _bind(port: int) -> int:
    with socket.socket() as probe:
        if os.name == "posix":  # As the server does: closed connections do not hold a port.
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        probe.bind((HOST, port))
        return probe.getsockname()[1]
