"""Run the benchmarks and print each figure beside its target."""

import argparse
import importlib
import json
import os
import platform
import re
import sys
from pathlib import Path

from benchmarks import RACES

_ENTRY = re.compile(r"^def run\(bench\b", re.MULTILINE)
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS")


def find_parts() -> list[str]:
    """The modules that define `run(bench)`. None is imported: each needs its own peers."""
    files = sorted(Path(__file__).parent.glob("*.py"))
    return [file.stem for file in files if _ENTRY.search(file.read_text(encoding="utf-8"))]


def parse_arguments() -> argparse.Namespace:
    parts = find_parts()
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; all by default")
    parser.add_argument("--data", type=Path, required=True, help="holds NAME/edges.csv.gz")
    parser.add_argument("--threads", type=int, default=2, help="for neolink and peers alike")
    parser.add_argument("--repeats", type=int, default=5, help="the best of this many runs counts")
    parser.add_argument("--only", default="", help="data sets, separated by commas")
    parser.add_argument("--races", nargs="+", choices=RACES, default=RACES, help="of the part gds")
    parser.add_argument("--quick", action="store_true", help="leave out the slowest rows")
    parser.add_argument("--json", type=Path, help="also write every figure to this file")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"there is no part {min(unknown)!r}; choose from {', '.join(parts)}")
    if not arguments.data.is_dir():
        parser.error(f"{arguments.data} is not a folder")
    if min(arguments.threads, arguments.repeats) < 1:
        parser.error("--threads and --repeats must be 1 or more")
    arguments.parts = arguments.parts or parts
    return arguments


def main() -> int:
    arguments = parse_arguments()
    # Libraries read these when they load, so nothing numerical is imported before this line.
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, str(arguments.threads)))
    from benchmarks.harness import Bench

    only = [name for name in arguments.only.split(",") if name]
    bench = Bench(
        arguments.data, arguments.threads, arguments.repeats, only, arguments.quick, arguments.races
    )
    setting = {"platform": platform.platform(), "cores": os.cpu_count(), "threads": bench.threads}
    try:
        for bench.part in arguments.parts:
            print(f"\n{bench.part}, on {bench.threads} threads", flush=True)
            importlib.import_module(f"benchmarks.{bench.part}").run(bench)
    finally:
        if arguments.json:
            record = json.dumps(setting | {"figures": bench.rows}, indent=1, default=float)
            arguments.json.write_text(record, encoding="utf-8")
    judged = [row["met"] for row in bench.rows if row["met"] is not None]
    print(f"\n{sum(judged)} of {len(judged)} targets met")
    return 0 if all(judged) else 1


if __name__ == "__main__":
    sys.exit(main())
