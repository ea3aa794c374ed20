"""The `resolve` command itself: its output, its exit status and bad input."""

import json
import os
import random
import resource
import subprocess

import pytest
from support.binaries import Elf, Fat, MachO, fatbin
from support.loading import LinuxTree, MacTree, resolve
from support.program import cudiag


@pytest.fixture
def tree(tmp_path):
    tree = LinuxTree(tmp_path)
    tree.put("/opt/lib/libmid.so", Elf("libmid.so", ["libgone.so"], runpath="$ORIGIN"))
    tree.link("/opt/lib/libgone.so", "libgone.so.1")
    tree.put("/opt/app", Elf(main="return 0;", needs=["libmid.so"]))
    tree.put("/root/.profile", "# mine\nexport LD_LIBRARY_PATH=/opt/lib\n")
    return tree


def test_the_tree_gives_each_rule_and_every_place_tried(tree):
    done = cudiag("resolve", "/opt/app", "--root", tree.root, "--user", "root")
    assert done.returncode == 1
    assert done.stdout.splitlines()[:6] == [
        "/opt/app: does not load",
        "├── libmid.so => /opt/lib/libmid.so [LD_LIBRARY_PATH, from line 2 of /root/.profile]",
        "│   └── libgone.so => not found",
        "│           tried /opt/lib/libgone.so: is a link to libgone.so.1, which leads nowhere [LD_LIBRARY_PATH]",
        "│           tried /opt/lib/libgone.so: is a link to libgone.so.1, which leads nowhere [runpath]",
        "│           tried /etc/ld.so.cache: no such file [ld.so.cache]",
    ]


def test_every_format_has_the_same_exit_status(tree):
    for name in ("text", "json", "markdown"):
        done = cudiag("resolve", "/opt/app", "--root", tree.root, "--format", name)
        assert done.returncode == 1 and "libmid.so" in done.stdout
        assert cudiag("resolve", "true", "--format", name).returncode == 0


def test_a_process_stands_for_its_program():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(b"\n")
        process.stdin.flush()
        process.stdout.readline()
        assert "libc.so.6 => " in cudiag("resolve", "--pid", process.pid).stdout
    assert "name a program" in cudiag("resolve").stderr


def test_each_bad_file_is_named_and_the_others_are_still_resolved(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    (tmp_path / "loop").symlink_to("loop")
    (tmp_path / "dangling").symlink_to("gone")
    (tmp_path / "folder").mkdir()
    contents = {"empty": b"", "text": b"hello\n", "cut": Elf().content()[:200], "fat": Fat([MachO("x")]).content()[:99]}
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    bad = [tmp_path / name for name in ("fifo", "loop", "dangling", "folder", "absent", *contents)]
    done = cudiag("resolve", *bad, Elf().write(tmp_path / "good"), "--format", "json")
    assert done.returncode == 2
    assert [line.split(": ")[1] for line in done.stderr.splitlines()] == [str(path) for path in bad]
    assert [file["loads"] for file in json.loads(done.stdout)["files"]] == [False] * len(bad) + [True]


def test_a_fifo_in_a_librarys_place_does_not_block(tmp_path):
    os.mkfifo(tmp_path / "libx.so")
    assert "not a regular file" in resolve(Elf("", ["libx.so"], runpath="$ORIGIN").write(tmp_path / "x")).reasons(
        "libx.so"
    )


def test_scripts_that_cannot_start(tmp_path):
    for line, name in {
        "/bin/sh\r": "/bin/sh\r",
        "/usr/bin/env nonesuch": "nonesuch",
        f"{tmp_path}/s": f"{tmp_path}/s",
    }.items():
        (tmp_path / "s").write_text(f"#!{line}\n")
        trace = resolve(tmp_path / "s")
        assert not trace["loads"] and trace.names() == [name] and trace.tried(name)


def test_a_file_for_the_other_system_does_not_load(tmp_path):
    assert "macOS" in resolve(MachO("x").write(tmp_path / "x")).reasons(tmp_path / "x")
    tree = MacTree(tmp_path / "mac")
    assert "Linux" in tree.resolve(tree.put("/x", Elf())).reasons("/x")


def test_hostile_names_leave_the_terminal_and_json_sound(tmp_path):
    image = Elf("", ["lib1234567890.so"]).content().replace(b"1234567890", b"\x1b[2J\xff\n```\x07")
    (tmp_path / "x").write_bytes(image)
    assert resolve(tmp_path / "x").names()[0] == "lib\x1b[2J\ufffd\n```\x07.so"
    text = cudiag("resolve", tmp_path / "x", "--format", "markdown").stdout
    assert text.startswith("````text\n") and not {"\x1b", "\x07"} & set(text)


def test_libraries_that_need_each_other_and_more_of_them_than_descriptors(tmp_path):
    template = Elf("", ["lib000.so"], exports=["f"], reads=["g"], runpath="$ORIGIN").content()
    for number in range(100):
        (tmp_path / f"lib{number:03}.so").write_bytes(template.replace(b"lib000", b"lib%03d" % ((number + 1) % 100)))
    limit = lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (16, 16))
    trace = resolve(tmp_path / "lib000.so", "--symbols", preexec_fn=limit)
    assert trace["loads"] and len(trace["missing_symbols"]) == 100 and not trace["doubts"]


@pytest.mark.parametrize("is_mac", [False, True])
def test_damaged_files_get_an_answer(tmp_path, is_mac):
    code = fatbin("sm_80 compute_80")
    elf = Elf("a", [Elf("b", exports=["f@V1"])], ["g@V2"], calls=["f"], rpath="/x", gpu_code=code)
    image = (Fat([MachO("a", ["b"], ["/x"], gpu_code=code)]) if is_mac else elf).content()
    tree, generator = (MacTree if is_mac else LinuxTree)(tmp_path), random.Random(3)
    used = [offset for offset, byte in enumerate(image) if byte]
    for number in range(200):
        damaged = bytearray(image)
        for offset in generator.sample(used, 6):
            damaged[offset] = generator.choice([0, 0x7F, 0xFF, generator.randrange(256)])
        tree.put(f"/{number}", bytes(damaged))
    done = cudiag(
        "resolve", *(f"/{n}" for n in range(200)), "--root", tmp_path, "--symbols", "--gpu-code", "--format=json"
    )
    files = json.loads(done.stdout)["files"]
    assert done.returncode == 2 and len(files) == 200
    assert all(file["error"].startswith(file["path"] + ": ") for file in files if "error" in file)


def test_a_file_beyond_a_limit_is_refused(tmp_path):
    done = cudiag("resolve", Elf(rpath=":".join(f"/{number}" for number in range(1025))).write(tmp_path / "x"))
    assert done.returncode == 2 and "more than 1024 folders" in done.stderr
    image = bytearray(MachO("x").content())
    image[20:24] = b"\xff" * 4
    (tmp_path / "x").write_bytes(image)
    assert "more than 4 MB of load commands" in cudiag("resolve", tmp_path / "x").stderr


def test_a_long_search_lists_only_its_first_places(tmp_path):
    library = Elf("", ["libx.so"], rpath=":".join(f"/nowhere/{number}" for number in range(1024)))
    assert len(resolve(library.write(tmp_path / "x")).tried("libx.so")) == 256


def test_markdown_hides_the_home_folder(tmp_path):
    library = Elf("libleaf.so").write(tmp_path / "work/libleaf.so")
    text = cudiag("resolve", library, "--format", "markdown", env={"HOME": str(tmp_path)}).stdout
    assert "~/work/libleaf.so: loads" in text and str(tmp_path) not in text
