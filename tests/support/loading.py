"""What the loader tests share: the model's answer, the real ld.so's, and bare trees of either system."""

import json
import os
import plistlib
import re
import subprocess
from pathlib import Path

from .binaries import LIBSYSTEM, NATIVE, MachO, native_file
from .program import BASE_ENVIRONMENT, CUDIAG, cudiag_json

DRIVER = Path(CUDIAG).parent / "tests/loader_driver"
INTERPRETER = {"x86_64": "/lib64/ld-linux-x86-64.so.2", "aarch64": "/lib/ld-linux-aarch64.so.1"}[NATIVE]
GLIBC = tuple(int(part) for part in os.confstr("CS_GNU_LIBC_VERSION").split()[1].split(".")[:2])


class Trace(dict):
    """One element of resolve's "files"."""

    def library(self, name):
        (found,) = [library for library in self["libraries"] if library["name"] == str(name)]
        return found

    def path(self, name):
        return self.library(name)["path"]

    def tried(self, name):
        return [attempt["path"] for attempt in self.library(name)["tried"]]

    def reasons(self, name):
        return " | ".join(attempt["reason"] for attempt in self.library(name)["tried"])

    def names(self):
        return [library["name"] for library in self["libraries"]]

    def loaded(self, *needs):
        """Real paths, in load order, without the loader itself."""
        return [
            library.get("real_path", library["path"])
            for library in self["libraries"]
            if library["path"] and library["via"] != "interpreter" and library["need"] in (needs or ["linked"])
        ]

    def symbols(self):
        return {
            (missing["symbol"], missing["version"], missing["fails_at_load"]) for missing in self["missing_symbols"]
        }


def resolve(file, *options, env=None, **more):
    settings = [word for name, value in (env or {}).items() for word in ("--env", f"{name}={value}")]
    return Trace(cudiag_json("resolve", file, *options, *settings, **more)["files"][0])


def drive(file, **request):
    """The trace after what tests/support/loader_driver.cpp is asked to do."""
    text = json.dumps({"file": file, **request}, default=str)
    done = subprocess.run([DRIVER, text], env=BASE_ENVIRONMENT, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    return Trace(json.loads(done.stdout))


def run(*command, env=None, cwd=None):
    variables = {name: str(value) for name, value in (env or {}).items()}
    return subprocess.run(
        command, env=variables, cwd=cwd, capture_output=True, text=True, errors="replace", timeout=120
    )


class Listing:
    """What the real ld.so prints in place of running a program, as ldd has it do."""

    def __init__(self, *command, env=None, cwd=None, symbols=False):
        binding = {"LD_WARN": "1", "LD_BIND_NOW": "1"} if symbols else {}
        done = run(*command, env={"LD_TRACE_LOADED_OBJECTS": "1", **binding, **(env or {})}, cwd=cwd)
        self.text = done.stdout + done.stderr
        self.gave_up = "error while loading shared libraries" in done.stderr
        self.missing = set(re.findall(r"^\t(\S+) => not found", self.text, re.M))
        paths = re.findall(r"^\t(?:\S+ => )?(\S+) \(0x", self.text, re.M)
        real = [os.path.realpath(Path(cwd or "/", path)) for path in paths if not path.startswith("linux-vdso")]
        self.loaded = [path for path in real if path != os.path.realpath(INTERPRETER)]
        self.versions = set(re.findall(r": version `(\S+)' not found", self.text))
        self.symbols = set(re.findall(r"undefined symbol: ([^\s,]+)", self.text))


class Tree:
    """A machine's disk, for --root."""

    def __init__(self, root):
        self.root = root

    def at(self, path):
        return self.root / path.lstrip("/")

    def put(self, path, content=b"", mode=0o755):
        file = self.at(path)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.unlink(missing_ok=True)
        data = content.encode() if isinstance(content, str) else content
        file.write_bytes(data if isinstance(data, bytes) else data.content())
        file.chmod(mode)
        return path

    def link(self, path, target):
        self.at(path).parent.mkdir(parents=True, exist_ok=True)
        self.at(path).symlink_to(target)
        return path

    def resolve(self, file, *options, **more):
        return resolve(file, "--root", self.root, *options, **more)

    def drive(self, file, **request):
        return drive(file, root=self.root, **request)


class LinuxTree(Tree):
    """With this machine's glibc in `folder`, if one is given."""

    def __init__(self, root, folder=f"/usr/lib/{NATIVE}-linux-gnu"):
        super().__init__(root)
        self.put("/etc/os-release", "ID=example\n")
        self.put("/etc/passwd", "root:x:0:0::/root:/bin/sh\nguest:x:4321:4321::/home/guest:/bin/sh\n")
        if folder:
            self.put(f"{folder}/libc.so.6", native_file("libc.so.6").read_bytes())
            self.put(INTERPRETER, Path(INTERPRETER).read_bytes())


class MacTree(Tree):
    def __init__(self, root, version="10.13.6", arch="x86_64", sip="enabled."):
        super().__init__(root)
        self.put("/System/Library/CoreServices/SystemVersion.plist", plistlib.dumps({"ProductVersion": version}))
        self.put("/.cudiag/commands/uname_-m", f"{arch}\n")
        self.put("/.cudiag/commands/csrutil_status", f"System Integrity Protection status: {sip}\n")
        self.put("/Users/me/.bash_profile")
        if version.startswith("10."):
            self.put(LIBSYSTEM, MachO(LIBSYSTEM))
