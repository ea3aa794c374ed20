"""Who is served and how much, on a daemon of the test's own."""

import contextlib
import os
import re
import resource
import select
import signal
import subprocess
import sys

import pytest

from support.daemon import PATIENCE, serving, wait_for
from support.drivers import needs_toolkit, stand_in_driver
from support.program import REPOSITORY
from support.workstation import APP, Workstation

NOBODY = {"user": 65534, "group": 65534, "extra_groups": [], "cwd": "/"}
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can run a client as another user")


@pytest.fixture
def daemon(tmp_path):
    with serving(tmp_path / "state", APP, *Workstation(tmp_path / "machine").options) as started:
        started.report_when()
        yield started


def token_header(daemon):
    return f"Authorization: Bearer {(daemon.state / 'token').read_text().strip()}"


def test_foreign_hosts_origins_and_bodies_are_refused(daemon):
    assert daemon.ask("GET", "report", headers={"Host": "localhost:9000"}).status == 200
    for route in "report", "/", "/metrics":
        assert daemon.ask("GET", route, headers={"Host": "rebound.example"}).status == 403
    assert daemon.ask("POST", "runs", headers={"Origin": "http://other.example"}).status == 403
    assert daemon.ask("POST", "runs", b"{}", {"Content-Type": "text/plain"}).status == 415
    assert daemon.ask("POST", "runs", b"smoke=1", {"Content-Type": "application/json"}).status == 400
    assert daemon.ask("GET", "report", headers={"Cookie": "a" * 40_000}).status == 431
    assert daemon.ask("POST", "triage", {"log": "a" * 9_000_000}).status == 413
    assert daemon.get("health")["latest_run"] == 1
    assert daemon.ask("POST", "runs", headers={"Origin": daemon.url, "Cookie": "a" * 30_000}).status == 200


def test_pages_come_from_the_program_under_a_strict_policy(daemon):
    page = daemon.ask("GET", "/")
    policy = page.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
    (nonce,) = set(re.findall(r' nonce="(\w+)"', page.body.decode()))
    assert f"script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}';" in policy
    assert nonce not in daemon.ask("GET", "/").body.decode()
    assert daemon.ask("GET", "/index.html").body == (REPOSITORY / "web/index.html").read_bytes()
    assert "Set-Cookie" not in page.headers and "Access-Control-Allow-Origin" not in page.headers
    assert daemon.ask("GET", "/../schema/openapi.json").status == 404


def test_state_is_for_its_owner_alone(daemon):
    assert {path.name for path in daemon.state.iterdir()} >= {"cudiag.db", "token"}
    assert [path for path in [daemon.state, *daemon.state.iterdir()] if path.stat().st_mode & 0o077] == []


@needs_root
def test_another_user_needs_the_token(daemon):
    def status(path, *options):
        command = ["curl", "-s", "-o", "/dev/null", "-w", "%{http_code}", *options, daemon.url + path]
        return subprocess.run(command, capture_output=True, text=True, env={"PATH": os.defpath}, **NOBODY).stdout

    assert status("/api/v1/report") == status("/metrics") == status("/api/v1/runs", "-XPOST") == "401"
    assert status("/api/v1/report", "-H", "Authorization: Bearer " + "0" * 64) == "401"
    assert status("/api/v1/report", "-H", token_header(daemon)) == "200"
    assert status("/") == "200"
    page = subprocess.check_output(["curl", "-s", daemon.url], env={"PATH": os.defpath}, **NOBODY)
    assert APP.encode() not in page and APP.encode() in daemon.ask("GET", "/").body


@needs_root
def test_another_user_who_sends_and_closes_is_not_taken_for_root(daemon):
    def send_and_close(path, header):
        body = f'{{"path": "{path}"}}'
        head = f"Host: localhost\r\n{header}\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
        client = f"import socket, sys; socket.create_connection(('127.0.0.1', {daemon.port})).sendall(sys.stdin.buffer.read())"
        request = f"POST /api/v1/targets HTTP/1.1\r\n{head}\r\n\r\n{body}"
        subprocess.run(["/usr/bin/python3", "-c", client], input=request.encode(), check=True, **NOBODY)

    # Stopped, the daemon first sees each connection when its client is long gone.
    daemon.process.send_signal(signal.SIGSTOP)
    send_and_close("/without", "Accept: */*")
    send_and_close("/with", token_header(daemon))
    daemon.process.send_signal(signal.SIGCONT)
    daemon.report_when(lambda report: "/with" in [finding["target"] for finding in report["findings"]])
    assert [target["path"] for target in daemon.get("targets")["targets"]] == [APP, "/with"]


def test_connections_past_the_limit_are_refused_until_some_close(daemon):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    if hard < 2048:
        pytest.skip("needs 2048 open files")
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(2048, resource.getrlimit(resource.RLIMIT_NOFILE)[0]), hard))
    with contextlib.ExitStack() as idle:
        for _ in range(1024):
            idle.enter_context(daemon.connect())
        refusal = daemon.ask("GET", "health")
        assert (refusal.status, refusal.headers["Retry-After"]) == (503, "1")
    wait_for(lambda: daemon.ask("GET", "health").status == 200)


@needs_root
def test_strangers_cannot_use_up_the_owners_connections(daemon):
    client = f"""import socket
held = [socket.create_connection(('127.0.0.1', {daemon.port})) for _ in range(257)]
print(held[-1].recv(12).decode(), flush=True)
input()"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["/usr/bin/python3", "-c", client], **pipes, **NOBODY) as stranger:
        assert stranger.stdout.readline() == "HTTP/1.1 503\n"
        assert daemon.get("health")["status"] == "ok"
        stranger.communicate("\n")


@needs_toolkit
def test_it_answers_beside_idle_connections_a_slow_reader_and_a_hung_driver(tmp_path):
    driver = stand_in_driver(tmp_path / "driver", hang_in="cuInit")
    options = ["--env", f"LD_LIBRARY_PATH={driver.parent}", "--timeout", "3600"]
    with serving(tmp_path / "state", *options) as daemon, contextlib.ExitStack() as held:
        clients = [held.enter_context(daemon.connect()) for _ in range(266)]
        clients[0].sendall(b"GET /api/v1/events HTTP/1.1\r\nHost: localhost\r\n\r\n")
        clients[1].sendall(b"GET /api/v1/health HTTP/1.1\r\nHo")
        wait_for(lambda: daemon.get("health")["running"])
        waiting = select.poll()
        for client in clients[-65:]:
            client.sendall(b"POST /api/v1/runs HTTP/1.1\r\nHost: localhost\r\n\r\n")
            waiting.register(client, select.POLLIN)
        [(refused, _)] = waiting.poll(PATIENCE * 1000)
        assert os.read(refused, 12) == b"HTTP/1.1 429"

        assert daemon.ask("GET", "report").status == 503
        assert daemon.get("runs")["runs"] == []
        assert daemon.ask("POST", "resolve", {"files": [sys.executable]}).json["files"][0]["loads"]
        assert daemon.get("health")["running"]
    with serving(tmp_path / "state", *Workstation(tmp_path / "machine").options) as daemon:
        assert daemon.report_when()["id"] == 1, "the run that SIGTERM cut short must not be stored"


def test_a_secret_reaches_no_reply_log_or_stored_file(tmp_path):
    secret = "hunter2-d41d8cd9"
    machine = Workstation(tmp_path / "machine")
    machine.write("home/dev/.bashrc", f"export HF_TOKEN={secret}\n")
    state = tmp_path / "state"
    options = ["--log-file", state / "log", "--metrics-file", tmp_path / "cudiag.prom", "--env", f"AWS_KEY={secret}"]
    with serving(state, *machine.options, *options, env={"CUDA_API_TOKEN": secret}) as daemon:
        replies = [daemon.ask("POST", "targets", {"path": APP, "env": {"KEY": secret}}), daemon.ask("POST", "runs")]
    texts = [reply.body for reply in replies] + [
        file.read_bytes() for file in [*state.iterdir(), tmp_path / "cudiag.prom"]
    ]
    assert not any(secret.encode() in text for text in texts)
    log = (state / "log").read_text()
    assert "run 1" in log and (state / "token").read_text().strip() not in log
