"""Measures the daemon's history and watching: a year of use, 100,000 runs, idle cost and the time to notice."""

import argparse
import contextlib
import http.client
import json
import os
import sqlite3
import statistics
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterator

from measure import CUDIAG, Row, duration, table
from peers import environment
from serving import idle, report_at, running


@dataclass
class Daemon:
    connection: http.client.HTTPConnection
    database: Path
    profile: Path

    def ask(self, method: str, route: str) -> bytes:
        self.connection.request(method, f"/api/v1/{route}")
        reply = self.connection.getresponse()
        body = reply.read()
        if reply.status != 200:
            raise SystemExit(f"{method} {route} gave {reply.status}: {body.decode()}")
        return body

    def get(self, route: str) -> Any:
        return json.loads(self.ask("GET", route))

    def change(self, number: int) -> None:
        """The worst kind for the store: another folder is searched, so the whole trace differs."""
        self.profile.write_text(f"export LD_LIBRARY_PATH=/opt/build-{number}/lib\n")

    def repeat_latest(self, count: int, apart: bool = False) -> None:
        """Writes the rows that so many more runs would, since really making them takes hours."""
        numbers = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < :count)"
        with contextlib.closing(sqlite3.connect(self.database, timeout=60)) as database, database:
            [[series]] = database.execute("SELECT max(id) FROM series")
            values = {"count": count, "series": series, "apart": apart}
            database.execute(
                f"{numbers} INSERT INTO series (report_id, last_seen_at, change, last_worked) SELECT report_id, "
                "last_seen_at, change, last_worked FROM n, series WHERE :apart AND id = :series - i % 2",
                values,
            )
            database.execute(
                f"{numbers} INSERT INTO runs (series_id, created_at, started_by, devices_id) SELECT :series + i * "
                ":apart, created_at, 'schedule', devices_id FROM n, runs WHERE id = (SELECT max(id) FROM runs)",
                values,
            )

    def stored(self) -> str:
        with contextlib.closing(sqlite3.connect(self.database, timeout=60)) as database:
            [[runs, results]] = database.execute("SELECT count(*), (SELECT count(*) FROM reports) FROM runs")
        return f"{runs:,} runs and {results} results kept"


@contextlib.contextmanager
def daemon() -> Iterator[Daemon]:
    """It watches the real environment, from a home of its own whose .profile can be changed."""
    with tempfile.TemporaryDirectory() as home:
        Path(home, ".profile").touch()
        options = ["--port=0", f"--state-dir={home}/state", f"--log-file={home}/log"]
        with running(
            ["env", f"HOME={home}", "SHELL=/bin/bash", CUDIAG, "serve", *options, str(environment())]
        ) as process:
            assert process.stdout
            port = int(process.stdout.readline().rsplit(":", 1)[1])
            report_at(port)
            with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
                yield Daemon(connection, Path(home, "state/cudiag.db"), Path(home, ".profile"))


def noticing(served: Daemon, changes: int) -> Row:
    seconds = []
    for number in range(changes):
        latest = served.get("health")["latest_run"]
        served.change(-1 - number)
        start = time.monotonic()
        while served.get("health")["latest_run"] == latest:
            if time.monotonic() - start > 120:
                raise SystemExit("A change to .profile was not noticed.")
            time.sleep(0.02)
        seconds.append(time.monotonic() - start)
    watched = f"{served.get('health')['watched_paths']:,} paths watched"
    return Row(
        f"From a change to its report, worst of {changes}",
        watched,
        "",
        duration(max(seconds)),
        "5 s",
        max(seconds) <= 5,
    )


def use(served: Daemon, days: int) -> Row:
    for day in range(days):
        served.change(day)
        served.ask("POST", "runs")
        served.repeat_latest(23)
    megabytes = os.path.getsize(served.database) / 1e6
    work = f"{days} days of hourly runs and a daily change, {len(served.ask('GET', 'report')) / 1000:.0f} kB a report"
    return Row(work, served.stored(), "", f"{megabytes:.1f} MB", "100 MB", megabytes <= 100)


def queries(served: Daemon, runs: int) -> Iterator[Row]:
    """Each added run differs from the one before, which is the worst case for a timeline."""
    served.repeat_latest(runs - served.get("runs?limit=1")["runs"][0]["id"], apart=True)
    served.ask("POST", "runs")
    middle = runs // 2
    for route in (
        "runs",
        f"runs?before={middle}",
        "runs?changed=true",
        "runs?changed=true&before=2",
        f"runs/{middle}",
        "diff",
    ):
        seconds = []
        for _ in range(9):
            start = time.monotonic()
            served.ask("GET", route)
            seconds.append(time.monotonic() - start)
        median = statistics.median(seconds)
        yield Row(f"`GET /{route}`", served.stored(), "", duration(median), "100 ms", median <= 0.1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="few runs: shows that each row works, and no more")
    quick = parser.parse_args().quick
    with daemon() as served:
        rows = [noticing(served, 1 if quick else 5), use(served, 2 if quick else 365)]
        rows += queries(served, 1000 if quick else 100_000)
    print(table(rows + idle(quick)))


if __name__ == "__main__":
    main()
