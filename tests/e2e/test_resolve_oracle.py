"""The model of ld.so against the real one: on this machine's files, and on seeded random trees."""

import os
import random
import struct
from pathlib import Path

import pytest
from support.binaries import NATIVE, Elf, native_file
from support.loading import INTERPRETER, Listing, Trace, drive, resolve, run
from support.program import cudiag_json

SEEDS = int(os.environ.get("CUDIAG_TREES", "60"))
NAMES = [f"librandom{number}.so" for number in range(5)]
FOLDERS = ["bin", "one", "two", "two/inner", "three"]


def is_dynamic_and_native(path):
    try:
        with open(path, "rb") as file, open(INTERPRETER, "rb") as loader:
            start, own = file.read(4096), loader.read(20)
    except OSError:
        return False
    if start[:6] != own[:6] or start[18:20] != own[18:20] or len(start) < 1024:
        return False
    (table,), (count,) = struct.unpack_from("<Q", start, 32), struct.unpack_from("<H", start, 56)
    return any(start[table + 56 * index :][:4] == b"\2\0\0\0" for index in range(count))


def machine_files():
    folders = [Path("/usr/bin"), Path("/usr/sbin"), native_file("libc.so.6").parent]
    folders += [Path("/usr/local/cuda", name) for name in ("bin", "lib64")]
    files = {file.resolve() for folder in folders if folder.is_dir() for file in folder.iterdir() if file.is_file()}
    return sorted(str(file) for file in files if is_dynamic_and_native(file) and not file.name.startswith("ld-"))


def traces_of(files, *options):
    for start in range(0, len(files), 250):
        yield from map(Trace, cudiag_json("resolve", *options, *files[start : start + 250])["files"])


def assert_same_libraries(trace, real):
    failed = [library for library in trace["libraries"] if library["need"] == "linked" and not library["path"]]
    assert real.gave_up == any(library["state"] == "rejected" for library in failed), real.text
    if not real.gave_up:
        assert trace.loaded() == real.loaded, real.text
        assert {library["name"] for library in failed} == real.missing, real.text
        assert {version for symbol, version, _ in trace.symbols() if not symbol} == real.versions, real.text


def test_every_program_and_library_of_this_machine():
    files = machine_files()
    assert len(files) > 100
    for trace in traces_of(files):
        if trace["libraries"]:  # ld.so would run a static program
            assert_same_libraries(trace, Listing(INTERPRETER, trace["path"]))


def test_symbols_of_this_machines_files():
    files = [file for file in machine_files() if os.path.getsize(file) < 1 << 20]
    plugins = [str(file) for file in Path("/usr/lib").glob("python3*/lib-dynload/*.so")][:5]
    for trace in traces_of(random.Random(1).sample(files, min(SEEDS, len(files))) + plugins, "--symbols"):
        if trace["libraries"] and not (real := Listing(INTERPRETER, trace["path"], symbols=True)).missing:
            assert {symbol for symbol, _, _ in trace.symbols() if symbol} == real.symbols, trace["path"]


class RandomTree:
    """Several copies of a few libraries, with search paths that lead to some of them."""

    def __init__(self, root, seed):
        self.root, self.random = root, random.Random(seed)
        for folder in FOLDERS:
            (root / folder).mkdir(parents=True)
        (root / "alias").symlink_to("two/inner")

    def search_path(self, separators=":"):
        entries = ["$ORIGIN", "$ORIGIN/../one", "${ORIGIN}/../two", "$ORIGIN/inner", "$ORIGIN/..", "$ORIGIN/../alias"]
        entries += ["$ORIGIN/../three/", "one", "two", "alias/..", "three", "", "/nowhere", "$ORIGINAL"]
        return self.random.choice(separators).join(self.random.sample(entries, self.random.randint(1, 4)))

    def paths(self):
        return self.random.choice([{}, *({kind: self.search_path()} for kind in ("rpath", "rpath", "runpath"))])

    def needs(self, most):
        return self.random.sample(NAMES, self.random.randint(0, most))

    def library(self, name):
        soname = self.random.choices([name, "", self.random.choice(NAMES)], [8, 1, 1])[0]
        return Elf(soname, self.needs(2), **self.paths())

    def place(self, path, library):
        kind = self.random.choices(["file", "link", "dangling", "loop", "foreign", "text"], [40, 5, 2, 2, 3, 1])[0]
        if kind == "file":
            library.write(path)
        elif kind == "foreign":
            Elf(path.name, arch=self.random.choice(["i686", "powerpc64le"])).write(path)
        elif kind == "text":
            path.write_text("INPUT(-lother)\n" * 10)
        else:
            elsewhere = self.root / self.random.choice(FOLDERS) / path.name
            path.symlink_to({"link": elsewhere, "dangling": "gone", "loop": path.name}[kind])

    def fill(self):
        for name in NAMES:
            for folder in self.random.sample(FOLDERS + ["."], self.random.randint(2, 5)):
                self.place(self.root / folder / name, self.library(name))

    def environment(self):
        env = {"LD_LIBRARY_PATH": self.search_path(":;")} if self.random.random() < 0.7 else {}
        if self.random.random() < 0.2:
            env["LD_PRELOAD"] = self.random.choice(["", "three/"]) + self.random.choice(NAMES)
        return env


@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_tree(tmp_path, seed):
    tree = RandomTree(tmp_path, seed)
    tree.fill()
    program = Elf(main="return 0;", needs=tree.needs(3), **tree.paths()).write(tmp_path / "bin/program")
    (tmp_path / "three/started").symlink_to(program)
    for started in (program, tmp_path / "three/started"):
        env = tree.environment()
        trace = resolve(started, env=env, cwd=tmp_path)
        assert_same_libraries(trace, Listing(started, env=env, cwd=tmp_path))
        assert trace["loads"] == (run(started, env=env, cwd=tmp_path).returncode == 0)


OPEN_HERE = "void* dlopen(const char*, int); void* open_here(const char* name, int mode) { return dlopen(name, mode); }"
# Opens each argument, "CALLER MODE NAME". It prints the caller's file and the result, and at the end what is loaded.
HOST = r"""
    struct map { void* base; char* name; void* dynamic; struct map* next; } *self = dlopen(0, RTLD_NOW), *opened[16];
    for (int index = 1; index < argc; ++index) {
        int caller, mode; char name[99];
        sscanf(argv[index], "%d %d %98s", &caller, &mode, name);
        struct map* from = caller ? opened[caller] : 0;
        opened[index] = from ? ((void* (*)(const char*, int))dlsym(from, "open_here"))(name, mode) : dlopen(name, mode);
        printf("%d %s\n", opened[index] != 0, from ? from->name : "");
    }
    for (struct map* map = self->next; map; map = map->next) puts(map->name);
    return 0;
"""


class RandomPlugins(RandomTree):
    """Libraries that can open others, and that use each other's symbols."""

    def library(self, name):
        exports = self.random.choice([[], ["f"], ["f", "v@V1"], ["v@V2"]])
        uses = self.random.choice([{}, {}, {"calls": ["f"]}, {"reads": ["f"]}, {"calls": ["v"]}])
        if any(symbol[0] in used for symbol in exports for used in uses.values()):
            uses = {}
        needs = [Elf(need, exports=self.random.choice([[], ["v@V1"]])) for need in self.needs(1)]
        options = self.random.choice([["-z", "lazy"], ["-z", "now"], ["--hash-style=sysv"]])
        return Elf(name, needs, exports, source=OPEN_HERE, options=options, **uses, **self.paths())


@pytest.mark.parametrize("seed", range(SEEDS // 2))
def test_random_dlopen(tmp_path, seed):
    tree = RandomPlugins(tmp_path, seed)
    tree.fill()
    host = Elf(main=HOST, **tree.paths()).write(tmp_path / "bin/host")
    env = {"LD_LIBRARY_PATH": tree.search_path()}
    calls = [
        (
            tree.random.randrange(index + 1),
            tree.random.choice([os.RTLD_NOW, os.RTLD_LAZY]) | tree.random.choice([0, os.RTLD_GLOBAL]),
            tree.random.choice(["", "", "two/", "$ORIGIN/../one/"]) + tree.random.choice(NAMES),
        )
        for index in range(10)
    ]
    lines = run(host, *("%d %d %s" % call for call in calls), env=env, cwd=tmp_path).stdout.splitlines()
    opens = [
        {"name": name, "lazy": bool(mode & os.RTLD_LAZY), "is_global": bool(mode & os.RTLD_GLOBAL), "attempt": True}
        | ({"caller": (tmp_path / line[2:]).resolve()} if line[2:] else {})
        for (_, mode, name), line in zip(calls, lines)
    ]
    trace = drive(host, env=env, cwd=tmp_path, opens=opens)
    assert trace["opened"] == [line[0] == "1" for line in lines[: len(calls)]] and len(opens) == len(calls)
    mapped = [str((tmp_path / name).resolve()) for name in lines[len(calls) :]]
    assert trace.loaded("run-time") == [path for path in mapped if Path(path).name in NAMES]
    assert trace["architecture"] == NATIVE
