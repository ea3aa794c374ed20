"""Stand-ins for launchctl and systemctl, which keep state between calls and exit with the real tools' numbers.

Run as a program: service_managers.py STATE_FILE TOOL ARGUMENT...
"""

import json
import os
import plistlib
import shlex
import sys
from pathlib import Path

LABEL = "io.cudiag.daemon"
UNIT = "cudiag.service"


class Managers:
    """Both tools in a folder for PATH. `job` is the text of the definition that is running, or None."""

    def __init__(self, folder):
        self.folder = folder
        self.file = folder / "state.json"
        folder.mkdir()
        self.file.write_text(json.dumps({"calls": [], "job": None, "session": True, "fail": {}, "stopping": 0}))
        for tool in ("launchctl", "systemctl"):
            command = shlex.join([sys.executable, "-IS", __file__, str(self.file), tool])
            (folder / tool).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
            (folder / tool).chmod(0o755)

    def __getitem__(self, name):
        return json.loads(self.file.read_text()).get(name)

    def set(self, **values):
        self.file.write_text(json.dumps(json.loads(self.file.read_text()) | values))


def bootstrap(state, path):
    if state.get("disabled"):
        return 119, "Bootstrap failed: 119: Service is disabled"
    if state["job"] or state["stopping"]:
        state["stopping"] = max(0, state["stopping"] - 1)
        if state.get("is_high_sierra"):
            return 133, f"{path}: service already loaded"
        return 5, "Bootstrap failed: 5: Input/output error"
    if path.stat().st_mode & 0o022:
        return 122, "Bootstrap failed: 122: Path had bad ownership/permissions"
    plist = plistlib.loads(path.read_bytes())
    assert plist["Label"] == path.stem == LABEL
    state["job"] = path.read_text()
    state["last_status"] = 0 if Path(plist["StandardErrorPath"]).parent.is_dir() else 78
    return 0, ""


def launchctl(state, verb, target=None, path=None):
    if verb == "list":
        status = state.get("last_status")
        print("PID\tStatus\tLabel\n-\t0\tcom.apple.other")
        if state["job"]:
            print(f"{'-' if status else 4242}\t{status}\t{LABEL}")
        return 0, ""
    assert target == f"gui/{os.getuid()}" + ("" if verb == "bootstrap" else f"/{LABEL}")
    if not state["session"]:
        return 125, "Domain does not support specified action"
    if verb == "bootstrap":
        return bootstrap(state, Path(path))
    if verb == "enable":
        state["disabled"] = False
    elif not state["job"]:
        return {"print": (113, "Could not find service"), "bootout": (3, "Boot-out failed: 3: No such process")}[verb]
    elif verb == "bootout":
        state["job"], state["stopping"] = None, state.get("slow_to_stop", 0)
        if state["stopping"]:
            return 36, "Boot-out failed: 36: Operation now in progress"
    return 0, ""


def systemctl(state, scope, verb, unit=UNIT):
    """The manager has an environment of its own, so it ignores the caller's XDG_CONFIG_HOME."""
    assert (scope, Path(unit).name) == ("--user", UNIT)
    folder = Path.home() / ".config/systemd/user"
    file, link = folder / UNIT, folder / "default.target.wants" / UNIT
    if not state["session"]:
        return 1, "Failed to connect to bus: No medium found"
    if verb == "daemon-reload":
        state["loaded"] = file.read_text() if file.exists() else None
    elif verb == "is-active":
        word = "inactive" if not state["job"] else "activating" if state.get("last_status") else "active"
        print(word)
        return 0 if word == "active" else 3, ""
    elif verb in ("enable", "disable"):
        if verb == "enable" and unit not in (UNIT, str(file)) and not file.is_symlink():
            folder.mkdir(parents=True, exist_ok=True)
            file.symlink_to(unit)
        if not file.exists():
            return 1, f"Failed to {verb} unit: Unit file {UNIT} does not exist."
        link.unlink(missing_ok=True)
        if verb == "enable":
            link.parent.mkdir(exist_ok=True)
            link.symlink_to(file)
            state["loaded"] = file.read_text()
        elif file.is_symlink():
            file.unlink()
    elif not state.get("loaded"):
        return 5, f"Failed to {verb} {UNIT}: Unit {UNIT} not loaded."
    else:
        state["job"] = {"restart": state["loaded"], "stop": None}[verb]
    return 0, ""


def main(file, tool, *arguments):
    state = json.loads(Path(file).read_text())
    verb = arguments[tool == "systemctl"]
    state["calls"].append(verb)
    if state["fail"].get(verb):
        status, message = state["fail"][verb].pop(0), "refused by the test"
    else:
        status, message = {"launchctl": launchctl, "systemctl": systemctl}[tool](state, *arguments)
    Path(file).write_text(json.dumps(state))
    print(message, file=sys.stderr)
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
