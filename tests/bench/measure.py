"""Ways to measure one command, and the table that the results go in."""

import json
import os
import shlex
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
CUDIAG = str(Path(os.environ.get("CUDIAG", REPOSITORY / "build/cudiag")).resolve())
HEADINGS = ["Work", "cudiag", "Compared with", "Result", "Goal", "Met"]

Command = list[str]


@dataclass
class Row:
    work: str
    ours: str
    theirs: str
    result: str
    goal: str
    is_met: bool


def table_lines(rows: list[Row]) -> list[str]:
    cells = [[row.work, row.ours, row.theirs, row.result, row.goal, "yes" if row.is_met else "NO"] for row in rows]
    return [f"| {' | '.join(line)} |" for line in cells]


def table(rows: list[Row]) -> str:
    return "\n".join([f"| {' | '.join(HEADINGS)} |", "|---" * len(HEADINGS) + "|", *table_lines(rows)])


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.1f} ms"


def output_of(command: Command) -> str:
    """Status 1 is how cudiag reports a fault, which is work done. Anything more is not worth timing."""
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode not in ((0, 1) if command[0] == CUDIAG else (0,)) or not done.stdout:
        raise SystemExit(f"{shlex.join(command)} failed with status {done.returncode}:\n{done.stderr}")
    return done.stdout


def report_of(wrapper: Command, command: Command) -> str:
    """What a measuring program, whose last option names a file, writes about the command."""
    with tempfile.NamedTemporaryFile("r") as report:
        subprocess.run([*wrapper, report.name, *command], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        return Path(report.name).read_text()


def median_seconds(command: Command, most_runs: int) -> float:
    """The first run checks the command and warms the page cache."""
    output_of(command)
    runs = [f"--min-runs={min(3, most_runs)}", f"--max-runs={most_runs}"]
    report = report_of(["hyperfine", "--shell=none", "--ignore-failure", *runs, "--export-json"], [shlex.join(command)])
    return float(json.loads(report)["results"][0]["median"])


def system_calls(command: Command) -> int:
    """Those of its children too."""
    total = report_of(["strace", "--follow-forks", "--summary-only", "--summary-columns=calls", "--output"], command)
    return int(total.splitlines()[-1].split()[0])


def peak_megabytes(command: Command) -> float:
    return int(report_of(["time", "--format=%M", "--output"], command).split()[-1]) * 1024 / 1e6
