"""Watching, history and diff, and the store when things go wrong."""

import contextlib
import http.client
import json
import os
import random
import socket
import sqlite3
import subprocess
import threading
import time
from pathlib import Path

import pytest

from support.daemon import serving, validate_as, wait_for
from support.drivers import needs_toolkit, stand_in_driver
from support.program import cudiag, cudiag_json
from support.workstation import APP, Workstation

EXPLANATION = (
    "line 2 of ~/.bashrc now sets LD_LIBRARY_PATH, so libnvJitLink.so.12 comes from CUDA 12.1 and not from /opt/app/lib"
)


@pytest.fixture
def machine(tmp_path):
    return Workstation(tmp_path / "machine")


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


def has_status(status):
    return lambda report: report["status"] == status


def test_a_break_and_its_repair_are_noticed_and_explained(machine, state):
    with serving(state, APP, *machine.options) as daemon:
        good = daemon.report_when(has_status("ok"))
        machine.shadow_library()
        cause = daemon.report_when(has_status("error"))["findings"][0]
        assert cause["last_worked"] == {"run": good["id"], "created_at": good["created_at"]}
        diff = daemon.get("diff")
        assert diff["changes"][0]["text"] == EXPLANATION and cause["id"] in diff["changes"][0]["explains"]
        assert daemon.get("runs?changed=true")["runs"][0]["change"] == EXPLANATION
        assert cudiag_json("diff", "--state-dir", state) == diff
        assert EXPLANATION in cudiag("history", "--state-dir", state).stdout
        assert (
            cudiag("diff", good["id"], "--state-dir", state).stdout
            == daemon.ask("GET", "diff?format=text").body.decode()
        )
        machine.repair()
        daemon.report_when(has_status("ok"))
        assert cause["id"] in [finding["id"] for finding in daemon.get("diff")["resolved_findings"]]


def test_a_missing_file_is_watched_and_an_install_causes_few_runs(machine, state):
    library = machine.own_library.rename(machine.root / "aside")
    machine.own_library.parent.rmdir()
    with serving(state, APP, *machine.options) as daemon:
        daemon.report_when(has_status("error"))
        started = time.monotonic()
        for number in range(3000):
            machine.write(f"opt/app/lib/libpart{number}.so", "x")
            os.utime(machine.root / "home/dev/.bashrc")
        library.rename(machine.own_library)
        seconds = time.monotonic() - started
        assert daemon.report_when(has_status("ok"))["id"] <= 3 + seconds / 2


@needs_toolkit
def test_routine_runs_leave_the_driver_alone(tmp_path, state):
    driver = stand_in_driver(tmp_path / "driver")
    # A library that is loaded beside the driver notes each process that it enters.
    marks = tmp_path / "marks"
    source = f'#include <stdio.h>\n__attribute__((constructor)) static void mark(void) {{ fputs("x", fopen("{marks}", "a")); fflush(0); }}'
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "libmark.so"], input=source.encode(), check=True
    )
    subprocess.run(["patchelf", "--add-needed", tmp_path / "libmark.so", driver], check=True)
    with serving(state, "--env", f"LD_LIBRARY_PATH={driver.parent}") as daemon:
        first = daemon.report_when()
        assert daemon.get("devices")["devices"][0]["capability"] == "8.9"
        daemon.ask("POST", "targets", {"path": "/bin/true"})
        assert daemon.report_when(lambda report: report["id"] > first["id"])["facts"]["devices"] == daemon.get(
            "devices"
        )
        assert marks.read_text() == "x"
        assert daemon.ask("POST", "runs", {"smoke": True}).json["facts"]["devices"]["devices"][0]["smoke"]["passed"]
        assert marks.read_text() == "xx"


def test_check_saves_beside_a_daemon_and_recalls_without_saving(machine, state):
    check = ["check", APP, *machine.options, "--state-dir", state]
    assert "id" not in cudiag_json(*check) and not state.exists()
    with serving(state, APP, *machine.options) as daemon:
        daemon.report_when()
        saved = cudiag_json(*check, "--save")
        assert daemon.get(f"runs/{saved['id']}") == saved
    machine.shadow_library()
    assert f"last worked at {saved['created_at']}, in run {saved['id']}" in cudiag(*check).stdout
    history = cudiag_json("history", "--state-dir", state)
    validate_as(history, "Runs")
    assert [run["trigger"] for run in history["runs"]] == ["check", "start"]


def test_diff_compares_the_saved_reports_of_two_machines(machine, tmp_path):
    other = Workstation(tmp_path / "other", driver="535.54.03")
    other.shadow_library()
    files = [tmp_path / "works.json", tmp_path / "fails.json"]
    for file, each in zip(files, [machine, other]):
        file.write_text(json.dumps(cudiag_json("check", APP, *each.options)))
    texts = [change["text"] for change in cudiag_json("diff", *files)["changes"]]
    assert texts[0] == EXPLANATION and "the driver went from 550.107.02 to 535.54.03" in texts
    for content, cause in [("{", "not valid JSON"), ("[]", "not a report"), ('{"schema_version": 2}', "newer")]:
        files[0].write_text(content)
        refused = cudiag("diff", *files)
        assert refused.returncode == 2 and cause in refused.stderr and str(files[0]) in refused.stderr


def test_no_acknowledged_run_is_lost_to_kill_9(machine, state):
    moments = random.Random(6)
    acknowledged = {}
    for _ in range(8):
        with serving(state, APP, *machine.options) as daemon:
            killer = threading.Timer(moments.uniform(0, 0.15), daemon.process.kill)
            with contextlib.suppress(OSError, http.client.HTTPException):
                while True:
                    moments.choice([machine.repair, machine.shadow_library])()
                    report = daemon.ask("POST", "runs").json
                    acknowledged[report["id"]] = report
                    if not killer.ident:
                        killer.start()
            daemon.kill()
    with serving(state, *machine.options) as daemon:
        assert len(acknowledged) >= 8
        assert {run: daemon.get(f"runs/{run}") for run in acknowledged} == acknowledged


def test_with_a_full_disk_it_answers_says_so_and_recovers(machine, state):
    state.mkdir()
    on_small_disk = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=1m tmpfs "$0" && exec "$@"', state]
    if subprocess.run(["env", *on_small_disk, "true"], capture_output=True).returncode != 0:
        pytest.skip("this user may not mount a tmpfs in a namespace of its own")
    with serving(state, APP, *machine.options, wrapper=on_small_disk) as daemon:
        good = daemon.report_when()
        filler = Path(f"/proc/{daemon.process.pid}/root{state}/filler")
        with pytest.raises(OSError, match="No space"):
            filler.write_bytes(bytes(2 << 20))
        machine.shadow_library()
        unstored = daemon.ask("POST", "runs").json
        assert (unstored["id"], unstored["status"]) == (None, "error") and "disk is full" in unstored["store_error"]
        assert daemon.get("health")["status"] == "degraded"
        assert b"cudiag_daemon_storing 0" in daemon.ask("GET", "/metrics").body
        assert daemon.ask("POST", "targets", {"path": "/bin/sh"}).status == 507
        assert daemon.get(f"runs/{good['id']}") == good

        filler.unlink()
        stored = daemon.report_when(lambda report: report["id"])
        assert daemon.get(f"runs/{stored['id']}")["status"] == "error"
        wait_for(lambda: daemon.get("health")["status"] == "ok")


def refusal(*arguments):
    done = cudiag("serve", *arguments)
    assert done.returncode == 2
    return done.stderr


def test_what_keeps_it_from_starting_is_named(machine, state, tmp_path):
    options = [*machine.options, "--port", 0]
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "in use" in refusal(*machine.options, "--state-dir", state, "--port", taken.getsockname()[1])
    with serving(state, *machine.options) as daemon:
        assert f"process {daemon.process.pid}, at {daemon.url}" in refusal(*options, "--state-dir", state)
        assert cudiag("open", "--state-dir", state).stdout == f"{daemon.url}/\n"
    assert "--state-dir" in refusal(*options, "--state-dir", machine.root / "etc/passwd/state")
    assert "nobody-here" in refusal(*options, "--state-dir", state, "--user", "nobody-here")
    assert "--metrics-file" in refusal(*options, "--state-dir", state, "--metrics-file", tmp_path / "no/such.prom")
    assert "65535" in refusal("--port", 70000)


def test_a_damaged_or_newer_database_is_left_as_it_is(machine, state):
    cudiag("check", APP, *machine.options, "--save", "--state-dir", state)
    database = state / "cudiag.db"
    sound = database.read_bytes()
    with contextlib.closing(sqlite3.connect(database)) as connection:
        connection.execute("PRAGMA user_version = 99")
    newer = database.read_bytes()
    for content, advice in [(newer, "Upgrade"), (sound[:20000] + b"x" * (len(sound) - 20000), "move it aside")]:
        database.write_bytes(content)
        assert advice in refusal(*machine.options, "--port", 0, "--state-dir", state)
        assert database.read_bytes() == content


def test_the_log_is_rotated(machine, state, tmp_path):
    log = tmp_path / "logs/cudiag.log"
    log.parent.mkdir()
    for _ in range(4):
        log.write_text("x" * (1 << 20))
        with serving(state, *machine.options, "--log-file", log):
            assert log.stat().st_size < 1000
    assert sorted(file.name for file in log.parent.iterdir()) == ["cudiag.1.log", "cudiag.2.log", "cudiag.log"]
