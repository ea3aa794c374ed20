"""One test for each rule of ld.so. Where this machine's own loader can judge, it does."""

import os
import shutil
import struct
import subprocess

import pytest
from support.binaries import NATIVE, Elf, MachO, fatbin
from support.loading import GLIBC, INTERPRETER, LinuxTree, Listing, drive, resolve, run
from support.program import cudiag_json

LEAF = "libleaf.so"
LIB = f"/usr/lib/{NATIVE}-linux-gnu"
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="ldconfig -r and chown need root")


def app(*needs, **more):
    return Elf(main="return 0;", needs=list(needs), **more)


def agreed(program, env=None, cwd="/"):
    """The trace, once the real loader has confirmed it."""
    trace, real = resolve(program, "--symbols", env=env, cwd=cwd), Listing(program, env=env, cwd=cwd)
    assert trace["loads"] == (run(program, env=env, cwd=cwd).returncode == 0), real.text
    assert real.gave_up or trace.loaded() == real.loaded, real.text
    return trace


def copies(root, *folders, name=LEAF):
    for folder in folders:
        Elf(name).write(root / folder / name)


def glibc(release):
    return Elf("libc.so.6", exports=[f"newest@GLIBC_{release}"], libc=False)


def bare_app(*needs, **more):
    """A program that asks nothing of libc, for trees whose libc is made up."""
    options = ["-pie", "--dynamic-linker", more.pop("interpreter", INTERPRETER), "-z", "noexecstack", "-e", "0"]
    return Elf(needs=list(needs), libc=False, options=options, **more)


@pytest.mark.parametrize("tag, winner, via", [("rpath", "own", "rpath"), ("runpath", "set", "LD_LIBRARY_PATH")])
def test_the_variable_comes_after_rpath_and_before_runpath(tmp_path, tag, winner, via):
    copies(tmp_path, "own", "set")
    trace = agreed(app(LEAF, **{tag: "$ORIGIN/own"}).write(tmp_path / "app"), {"LD_LIBRARY_PATH": tmp_path / "set"})
    assert (trace.path(LEAF), trace.library(LEAF)["via"]) == (f"{tmp_path}/{winner}/{LEAF}", via)


@pytest.mark.parametrize("tag, loads", [("rpath", True), ("runpath", False)])
def test_only_rpath_is_inherited(tmp_path, tag, loads):
    copies(tmp_path, "lib")
    Elf("libmid.so", [LEAF]).write(tmp_path / "lib/libmid.so")
    assert agreed(app("libmid.so", **{tag: "$ORIGIN/lib"}).write(tmp_path / "app"))["loads"] == loads


def test_runpath_cancels_the_same_files_rpath(tmp_path):
    copies(tmp_path, "hidden")
    Elf("libmid.so", [LEAF]).write(tmp_path / "lib/libmid.so")
    # No linker writes both tags today, so a soname's tag is turned into RPATH.
    image = app("libmid.so", soname="$ORIGIN/hidden", runpath="$ORIGIN/lib").write(tmp_path / "app").read_bytes()
    runpath = image.rindex(struct.pack("<Q", 29), 0, image.index(struct.pack("<Q", 0x6FFFFEF5)))
    assert image[runpath - 16] == 14
    (tmp_path / "app").write_bytes(image[: runpath - 16] + b"\x0f" + image[runpath - 15 :])
    assert agreed(tmp_path / "app").path(LEAF) is None


def test_breadth_first_loading_supplies_a_library_that_is_out_of_reach(tmp_path):
    copies(tmp_path, "lib")
    Elf("libmid.so", [LEAF]).write(tmp_path / "lib/libmid.so")
    trace = agreed(app("libmid.so", LEAF, runpath="$ORIGIN/lib").write(tmp_path / "app"))
    assert trace["loads"] and trace.library(LEAF)["needed_by"] == str(tmp_path / "app")


def test_an_earlier_failure_still_shows_when_a_later_request_succeeds(tmp_path):
    copies(tmp_path, "lib")
    Elf("libmid.so", [LEAF], runpath="$ORIGIN/lib").write(tmp_path / "libmid.so")
    Elf("libother.so", [LEAF]).write(tmp_path / "libother.so")
    trace = agreed(app(LEAF, "libother.so", "libmid.so", runpath="$ORIGIN").write(tmp_path / "app"))
    assert [library["state"] for library in trace["libraries"] if library["name"] == LEAF] == ["missing", "loaded"]


@pytest.mark.parametrize("value, loads", [("/nowhere:", True), ("/nowhere;.", True), ("", False), ("/nowhere", False)])
def test_an_empty_entry_is_the_working_folder(tmp_path, value, loads):
    copies(tmp_path, "work")
    assert agreed(app(LEAF).write(tmp_path / "app"), {"LD_LIBRARY_PATH": value}, tmp_path / "work")["loads"] == loads


def test_origin_follows_a_programs_link_but_not_a_librarys(tmp_path):
    copies(tmp_path, "real", "store")
    (tmp_path / "real/libmid.so").symlink_to(Elf("libmid.so", [LEAF], runpath="$ORIGIN").write(tmp_path / "store/mid"))
    (tmp_path / "app").symlink_to(app("libmid.so", runpath="${ORIGIN}").write(tmp_path / "real/app"))
    assert agreed(tmp_path / "app").path(LEAF) == f"{tmp_path}/real/{LEAF}"


def test_lib_and_platform_tokens(tmp_path):
    for lib in ("lib", "lib64", f"lib/{NATIVE}-linux-gnu"):
        copies(tmp_path, f"{lib}/{NATIVE}/$OTHER", f"{lib}/haswell/$OTHER")
    assert agreed(app(LEAF, runpath="$ORIGIN/$LIB/${PLATFORM}/$OTHER").write(tmp_path / "app"))["loads"]


@pytest.mark.parametrize(
    "folders",
    [["glibc-hwcaps/x86-64-v2", "glibc-hwcaps/x86-64-v3", "glibc-hwcaps/x86-64-v4", "tls"], [NATIVE, f"tls/{NATIVE}"]],
)
def test_hwcaps_subfolders_come_first(tmp_path, folders):
    copies(tmp_path, ".", *folders)
    assert agreed(app(LEAF, runpath="$ORIGIN").write(tmp_path / "app"))["loads"]


@pytest.mark.parametrize("release, folder", [("2.31", "tls/"), ("2.35", "glibc-hwcaps/x86-64-v2/"), ("2.39", "")])
def test_which_subfolders_count_depends_on_the_trees_own_glibc(tmp_path, release, folder):
    tree = LinuxTree(tmp_path, folder=None)
    tree.put("/usr/lib/x86_64-linux-gnu/libc.so.6", Elf("libc.so.6", [], [f"f@GLIBC_{release}"], arch="x86_64"))
    for inner in ("", "tls/") + (("glibc-hwcaps/x86-64-v2/",) if release != "2.39" else ()):
        tree.put(f"/opt/{inner}{LEAF}", Elf(LEAF, arch="x86_64"))
    user = tree.put("/opt/libuser.so", Elf("libuser.so", [LEAF], runpath="/opt", arch="x86_64"))
    assert tree.resolve(user).path(LEAF) == f"/opt/{folder}{LEAF}"


@pytest.mark.parametrize("libraries, folder", [("lib64", "glibc-hwcaps/x86-64-v2/"), ("lib/x86_64-linux-gnu", "")])
def test_red_hats_2_28_has_the_newer_subfolders_and_debians_does_not(tmp_path, libraries, folder):
    tree = LinuxTree(tmp_path, folder=None)
    tree.put(f"/usr/{libraries}/libc.so.6", Elf("libc.so.6", [], ["f@GLIBC_2.28"], arch="x86_64"))
    for inner in ("", "glibc-hwcaps/x86-64-v2/"):
        tree.put(f"/opt/{inner}{LEAF}", Elf(LEAF, arch="x86_64"))
    user = tree.put("/opt/libuser.so", Elf("libuser.so", [LEAF], runpath="/opt", arch="x86_64"))
    assert tree.resolve(user).path(LEAF) == f"/opt/{folder}{LEAF}"


def test_nodefaultlib_rules_out_the_system_folders(tmp_path):
    Elf("libmid.so", ["libm.so.6"], options=["-z", "nodefaultlib"]).write(tmp_path / "libmid.so")
    assert agreed(app("libmid.so", runpath="$ORIGIN").write(tmp_path / "app")).path("libm.so.6") is None


def with_byte(offset, value):
    return lambda path: path.write_bytes((image := Elf(LEAF).content())[:offset] + value + image[offset + 1 :])


BAD_CANDIDATES = {
    "dangling": (lambda path: path.symlink_to("gone"), True, "leads nowhere"),
    "other class": (Elf(LEAF, arch="i686").write, True, "built for i686"),
    "other processor": (Elf(LEAF, arch="powerpc64le").write, True, "built for ppc64le"),
    "loop": (lambda path: path.symlink_to(LEAF), False, "loop"),
    "empty": (lambda path: path.touch(), False, "is empty"),
    "folder": (lambda path: path.mkdir(), False, "is a folder"),
    "linker script": (lambda path: path.write_text("INPUT(-lx)\n" * 9), False, "linker script"),
    "Mach-O": (MachO(LEAF).write, False, "macOS"),
    "OS ABI": (with_byte(7, b"\x09"), False, "OS ABI"),
    "object": (with_byte(16, b"\x01"), False, "not a shared library"),
    "program": (app().write, False, "is a program"),
    "cut": (lambda path: path.write_bytes(Elf(LEAF).content()[:1000]), False, "cut short"),
}


@pytest.mark.parametrize("kind", BAD_CANDIDATES)
def test_a_bad_candidate_is_passed_over_or_ends_the_search(tmp_path, kind):
    make, loads, reason = BAD_CANDIDATES[kind]
    copies(tmp_path, "good")
    (tmp_path / "bad").mkdir()
    make(tmp_path / "bad" / LEAF)
    program = app(LEAF, runpath="$ORIGIN/bad:$ORIGIN/good").write(tmp_path / "app")
    trace = resolve(program)
    assert trace["loads"] == loads == (run(program).returncode == 0)
    assert reason in trace.reasons(LEAF)


def test_an_unreadable_candidate_is_passed_over(tmp_path):
    tree = LinuxTree(tmp_path)
    tree.put(f"/closed/{LEAF}", Elf(LEAF), 0o600)
    tree.put(f"/open/{LEAF}", Elf(LEAF))
    trace = tree.resolve(tree.put("/app", app(LEAF, runpath="/closed:/open")), "--user", "guest")
    assert (trace.path(LEAF), trace.reasons(LEAF)) == (f"/open/{LEAF}", "permission denied")


def test_a_preload_answers_to_its_soname_and_a_missing_one_only_warns(tmp_path):
    other = Elf(LEAF).write(tmp_path / "other.so")
    trace = agreed(app(LEAF).write(tmp_path / "app"), {"LD_PRELOAD": f"libgone.so {other}"})
    assert trace["loads"] and trace.library(other)["variable"] == "LD_PRELOAD"
    assert trace.library("libgone.so")["need"] == "optional"


def test_what_a_preload_needs_is_required(tmp_path):
    assert not agreed(app().write(tmp_path / "app"), {"LD_PRELOAD": Elf("", [LEAF]).write(tmp_path / "x.so")})["loads"]


def test_the_preload_file(tmp_path):
    tree = LinuxTree(tmp_path)
    tree.put("/etc/ld.so.preload", f"# /opt/off.so\n{tree.put('/opt/on.so', Elf(LEAF))}\n")
    trace = tree.resolve(tree.put("/app", app(LEAF)))
    assert trace["loads"] and trace.names()[0] == "/opt/on.so" and "/opt/off.so" not in trace.names()


def test_a_setuid_program_ignores_the_variable_and_its_own_origin(tmp_path):
    tree = LinuxTree(tmp_path)
    tree.put(f"/opt/{LEAF}", Elf(LEAF))
    for mode, loads in ((0o755, True), (0o4755, False)):
        program = tree.put("/opt/app", app(LEAF, runpath="$ORIGIN"), mode)
        trace = tree.resolve(program, "--user", "guest", env={"LD_LIBRARY_PATH": "/opt"})
        assert (trace["loads"], trace["stripped_variables"]) == (loads, [] if loads else ["LD_LIBRARY_PATH"])


def test_a_missing_version_is_fatal_though_a_later_copy_has_it(tmp_path):
    new = Elf(LEAF, exports=["f@V1", "g@V2"])
    new.write(tmp_path / "new" / LEAF)
    Elf(LEAF, exports=["f@V1"]).write(tmp_path / "old" / LEAF)
    program = app(new, calls=["g"], runpath="$ORIGIN/old:$ORIGIN/new").write(tmp_path / "app")
    assert not agreed(program)["loads"]
    assert resolve(program).symbols() == {(None, "V2", True)}


def test_a_library_without_versions_satisfies_any(tmp_path):
    Elf(LEAF, exports=["f"]).write(tmp_path / LEAF)
    assert resolve(app(Elf(LEAF, exports=["f@V1"]), calls=["f"], runpath="$ORIGIN").write(tmp_path / "app"))["loads"]


@pytest.mark.skipif(GLIBC > (2, 36), reason="known only of glibc up to 2.36")
def test_but_binding_aborts_if_it_has_no_version_table_at_all(tmp_path):
    Elf(LEAF, variables=["v"]).write(tmp_path / LEAF)
    program = app(Elf(LEAF, variables=["v@V1"]), reads=["v"], runpath="$ORIGIN").write(tmp_path / "app")
    assert agreed(program).symbols() == {("v", "V1", True)}


@pytest.mark.parametrize("release, loads", [("2.17", True), ("2.28", False), ("2.41", True)])
def test_the_oldest_and_the_newest_glibc_only_warn_of_that(tmp_path, release, loads):
    tree = LinuxTree(tmp_path)
    tree.put(f"{LIB}/libc.so.6", glibc(release))
    tree.put(f"{LIB}/{LEAF}", Elf(LEAF, variables=["v"], libc=False))
    program = tree.put("/app", bare_app(Elf(LEAF, variables=["v@V1"], libc=False), reads=["v"]))
    assert cudiag_json("resolve", "--symbols", "--root", tmp_path, program)["files"][0]["loads"] == loads


def test_what_one_process_bound_is_not_taken_for_granted_in_the_next(tmp_path):
    Elf(LEAF, reads=["v"]).write(tmp_path / LEAF)
    Elf("libv.so", variables=["v"]).write(tmp_path / "libv.so")
    programs = [app(LEAF, *more, runpath="$ORIGIN").write(tmp_path / f"app{len(more)}") for more in (["libv.so"], [])]
    files = cudiag_json("resolve", "--symbols", *programs, *programs)["files"]
    assert [file["loads"] for file in files] == [True, False, True, False]


@pytest.mark.parametrize(
    "use, env, loads",
    [
        ({"calls": ["f"], "options": ["-z", "lazy"]}, {}, True),
        ({"calls": ["f"], "options": ["-z", "lazy"]}, {"LD_BIND_NOW": "1"}, False),
        ({"calls": ["f"], "options": ["-z", "now"]}, {}, False),
        ({"reads": ["f"]}, {}, False),
    ],
)
def test_a_missing_function_fails_at_load_only_if_it_is_bound_then(tmp_path, use, env, loads):
    Elf(LEAF, **use).write(tmp_path / LEAF)
    program = app(LEAF, runpath="$ORIGIN").write(tmp_path / "app")
    assert drive(program, env=env)["loads"] == loads == (run(program, env=env).returncode == 0)
    trace = resolve(program, "--symbols", env=env)
    assert not trace["loads"] and trace.symbols() == {("f", None, not loads)}


def test_weak_symbols_may_be_missing(tmp_path):
    Elf(LEAF, source="__attribute__((weak)) extern int maybe; int* address = &maybe;").write(tmp_path / LEAF)
    assert not agreed(app(LEAF, runpath="$ORIGIN").write(tmp_path / "app")).symbols()


@pytest.mark.skipif(NATIVE != "x86_64", reason="written in x86-64 assembly")
@pytest.mark.parametrize("variables", [["counter"], []])
def test_a_programs_copy_of_a_variable_needs_the_original(tmp_path, variables):
    Elf(LEAF, variables=variables).write(tmp_path / LEAF)
    original = Elf(LEAF, variables=["counter"])
    program = app(original, runpath="$ORIGIN", source='__asm__("mov counter(%rip), %eax");').write(tmp_path / "app")
    assert "R_X86_64_COPY" in subprocess.check_output(["readelf", "-r", program], text=True)
    assert agreed(program)["loads"] == bool(variables)


def test_a_plugins_unversioned_symbols_may_come_from_its_host(tmp_path):
    trace = resolve(Elf(reads=["PyExc_TypeError"]).write(tmp_path / "module.so"), "--symbols")
    assert trace["loads"] and trace.symbols() == {("PyExc_TypeError", None, False)}


def test_symbols_of_a_missing_library_are_not_reported(tmp_path):
    gone = Elf(LEAF, variables=["plain", "marked@V1"])
    Elf("libmid.so", [gone], reads=["plain", "marked"]).write(tmp_path / "libmid.so")
    trace = agreed(app("libmid.so", runpath="$ORIGIN").write(tmp_path / "app"))
    assert not trace["loads"] and not trace.symbols()


@pytest.mark.parametrize("is_global", [True, False])
def test_only_a_global_library_serves_later_ones(tmp_path, is_global):
    first, second = Elf(variables=["shared"]).write(tmp_path / "a.so"), Elf(reads=["shared"]).write(tmp_path / "b.so")
    trace = drive(app().write(tmp_path / "app"), opens=[{"name": first, "is_global": is_global}, {"name": second}])
    assert trace["opened"] == [True, is_global] and trace["loads"]


def test_a_failed_open_stays_in_the_trace_once_and_an_attempt_leaves_nothing(tmp_path):
    program, plugin = app().write(tmp_path / "app"), Elf("", [LEAF]).write(tmp_path / "plugin.so")
    assert drive(program, opens=[{"name": plugin, "attempt": True}]).names() == drive(program).names()
    assert drive(program, opens=[{"name": plugin, "optional": True}]).library(LEAF)["need"] == "optional"
    trace = drive(program, opens=[{"name": plugin, "optional": True}, {"name": LEAF}, {"name": plugin}])
    assert trace["opened"] == [False] * 3
    assert trace.library(LEAF)["need"] == trace.library(plugin)["need"] == "run-time"


@pytest.mark.parametrize("release, tunable, opens", [("2.39", 1, True), ("2.41", 1, False), ("2.41", 2, True)])
def test_dlopen_refuses_an_executable_stack_from_2_41(tmp_path, release, tunable, opens):
    tree = LinuxTree(tmp_path)
    tree.put(f"{LIB}/libc.so.6", glibc(release))
    plugin = tree.put("/plugin.so", Elf(options=["-z", "execstack"]))
    env = {"GLIBC_TUNABLES": f"glibc.malloc.check=0:glibc.rtld.execstack={tunable}"}
    assert tree.drive(tree.put("/app", bare_app()), env=env, opens=[{"name": plugin}])["opened"] == [opens]


def test_ldconfig_lists_lib_where_the_loader_searches_only_lib64(tmp_path):
    tree = LinuxTree(tmp_path, "/usr/lib64")
    tree.put(f"/usr/lib/{LEAF}", Elf(LEAF))
    program = tree.put("/app", app(LEAF))
    assert [tree.drive(program, ldconfig=is_run)["loads"] for is_run in (False, True)] == [False, True]


def test_an_added_rpath_acts_as_patchelfs_does(tmp_path):
    copies(tmp_path, "lib", "old")
    Elf("libmid.so", [LEAF]).write(tmp_path / "lib/libmid.so")
    program = app("libmid.so", rpath="$ORIGIN/old").write(tmp_path / "app")
    predicted = drive(program, added_rpaths={str(program): ["$ORIGIN/lib"]})
    subprocess.run(["patchelf", "--add-rpath", "$ORIGIN/lib", program], check=True)
    assert predicted.path("libmid.so") and predicted["libraries"] == agreed(program)["libraries"]


@pytest.mark.parametrize("libc, token", [(LIB, LIB[5:]), ("/usr/lib64", "lib64"), ("/usr/lib", "lib")])
def test_each_distributions_folders(tmp_path, libc, token):
    tree = LinuxTree(tmp_path, libc)
    tree.put(f"/opt/{token}/{LEAF}", Elf(LEAF))
    trace = tree.resolve(tree.put("/app", app(LEAF, runpath="/opt/$LIB")))
    assert trace["loads"] and trace.path("libc.so.6") == f"{libc}/libc.so.6"


@pytest.mark.parametrize("arch, folder", [("aarch64", "aarch64"), ("powerpc64le", "powerpc64le"), ("i686", "i386")])
def test_other_processors_symbols(tmp_path, arch, folder):
    tree = LinuxTree(tmp_path, folder=None)
    tree.put(f"/usr/lib/{folder}-linux-gnu/{LEAF}", Elf(LEAF, exports=["kept@V1"], arch=arch))
    linked = Elf(LEAF, exports=["kept@V1", "dropped@V1"])
    trace = tree.resolve(tree.put("/x.so", Elf("", [linked], calls=["kept", "dropped"], arch=arch)), "--symbols")
    assert trace.path(LEAF) and trace.symbols() == {("dropped", "V1", False)}


def test_big_endian_files(tmp_path):
    Elf(LEAF, variables=["kept@V1"], arch="powerpc64").write(tmp_path / LEAF)
    linked, code = Elf(LEAF, variables=["kept@V1", "dropped@V1"]), fatbin("sm_70")
    user = Elf("", [linked], reads=["kept", "dropped"], runpath="$ORIGIN", arch="powerpc64", gpu_code=code)
    trace = resolve(user.write(tmp_path / "x.so"), "--symbols", "--gpu-code")
    assert (trace["architecture"], trace.symbols()) == ("ppc64", {("dropped", "V1", True)})
    assert trace["gpu_code"]["targets"] == ["sm_70"]


def configured_tree(root):
    tree = LinuxTree(root)
    tree.put("/etc/ld.so.conf", "include ld.so.conf.d/*.conf # the rest\ninclude /etc/ld.so.conf\n")
    tree.put("/etc/ld.so.conf.d/b.conf", "/second\n")
    tree.put("/etc/ld.so.conf.d/a.conf", "# first\r\n/first/ \r\n/absent\n")
    for file in ("/first/libx.so.1.9", "/first/libx.so.1.10", "/second/libx.so.1.11"):
        tree.put(file, Elf("libx.so.1"))
    tree.link("/first/libx.so", "libx.so.1.9")
    tree.put("/first/liby.so.1", Elf("liby.so.1", arch="i686"))
    tree.put("/second/liby.so.1", Elf("liby.so.1"))
    tree.put("/app", app("libx.so.1", "liby.so.1"))
    return tree


def test_configured_folders_count_only_once_they_are_in_the_cache(tmp_path):
    tree = configured_tree(tmp_path)
    assert not tree.resolve("/app")["loads"]
    assert tree.drive("/app", ldconfig=True).loaded()[:2] == ["/first/libx.so.1.10", "/second/liby.so.1"]


@needs_root
@pytest.mark.parametrize("layout", ["old", "compat", "new"])
def test_the_predicted_cache_is_what_ldconfig_writes(tmp_path, layout):
    tree = configured_tree(tmp_path)
    tree.put("/etc/ld.so.conf", "include /etc/ld.so.conf.d/*.conf\n")
    predicted = tree.drive("/app", ldconfig=True)
    subprocess.run(["/sbin/ldconfig", "-r", tmp_path, "--format", layout], check=True, capture_output=True)
    real = tree.drive("/app", ldconfig=False)
    assert real["loads"] and real["libraries"] == predicted["libraries"]
    assert sorted(real["cache"]) == sorted(predicted["cache"])


@needs_root
@pytest.mark.skipif(NATIVE != "x86_64" or GLIBC < (2, 33), reason="needs glibc-hwcaps for x86-64")
def test_the_cache_prefers_the_best_hwcaps_entry_and_gives_only_one_path(tmp_path):
    tree = LinuxTree(tmp_path)
    tree.put("/etc/ld.so.conf", "/opt\n")
    for folder in ("", "glibc-hwcaps/x86-64-v2/", "glibc-hwcaps/x86-64-v4/"):
        tree.put(f"/opt/{folder}{LEAF}", Elf(LEAF))
    subprocess.run(["/sbin/ldconfig", "-r", tmp_path], check=True, capture_output=True)
    assert tree.resolve(tree.put("/app", app(LEAF))).path(LEAF) == f"/opt/glibc-hwcaps/x86-64-v2/{LEAF}"
    shutil.rmtree(tree.at("/opt/glibc-hwcaps"))
    assert not tree.resolve("/app")["loads"]


@pytest.mark.parametrize("interpreter", [f"/lib/ld-musl-{NATIVE}.so.1", "/nix/store/abc-glibc/lib/ld-linux.so.2"])
def test_another_loaders_miss_is_unknown(tmp_path, interpreter):
    tree = LinuxTree(tmp_path, folder=None)
    tree.put(interpreter, Elf(libc=False))
    tree.put(f"/opt/{LEAF}", Elf(LEAF, libc=False))
    trace = tree.resolve(tree.put("/app", bare_app(LEAF, "libgone.so", runpath="/opt", interpreter=interpreter)))
    assert trace["loads"] and trace["doubts"] and trace.path(LEAF)
    assert trace.library("libgone.so")["state"] == "unknown"


def test_a_missing_interpreter_stops_a_program(tmp_path):
    program = bare_app(interpreter="/lib/ld-gone.so.1").write(tmp_path / "app")
    trace = resolve(program)
    assert not trace["loads"] and trace.library("/lib/ld-gone.so.1")["state"] == "missing"
