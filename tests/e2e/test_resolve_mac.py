"""One test for each modelled rule of dyld and of System Integrity Protection, on Mach-O files linked here.

No Mac has confirmed these: the expected values come from dyld's source and Apple's manuals.
"""

import os
import struct

import pytest
from support.binaries import LIBSYSTEM, Elf, Fat, MachO, code_signature, load_command
from support.loading import MacTree

OLD, NEW = "10.13.6", "13.4"
both_eras = pytest.mark.parametrize("version", [OLD, NEW])
LEAF, RPATH_LEAF = "libleaf.dylib", "@rpath/libleaf.dylib"
FRAMEWORK = "Kit.framework/Versions/A/Kit"
WEAK, REEXPORT, UPWARD, LAZY, ENVIRONMENT, RPATH = 0x80000018, 0x8000001F, 0x80000023, 0x20, 0x27, 0x8000001C
RESTRICT, VALIDATE, HARDENED = 0x800, 0x2000, 0x10000
EVERY_VARIABLE = {
    "LD_LIBRARY_PATH": "/ld",
    "DYLD_LIBRARY_PATH": "/dyld",
    "DYLD_FALLBACK_LIBRARY_PATH": "/fallback",
}


def app(*needs, **more):
    return MachO(needs=list(needs), kind="execute", **more)


def folders(paths):
    return " ".join(path.rpartition("/")[0] or "/" for path in paths)


@pytest.mark.parametrize(
    "version, name, order",
    [
        (OLD, RPATH_LEAF, "/dyld /rpath /ld /fallback"),
        (OLD, f"/abs/{LEAF}", "/dyld /abs /fallback"),
        ("11.7", RPATH_LEAF, "/dyld /rpath /ld /fallback"),
        (NEW, RPATH_LEAF, "/dyld /rpath /fallback"),
        (NEW, LEAF, "/dyld /work /fallback"),
    ],
)
def test_the_order_for_a_load_command(tmp_path, version, name, order):
    tree = MacTree(tmp_path, version)
    trace = tree.drive(tree.put("/app", app(name, rpaths=["/rpath"])), env=EVERY_VARIABLE, cwd="/work")
    assert folders(trace.tried(name)) == order and not trace["loads"]


@pytest.mark.parametrize(
    "version, name, order",
    [
        (OLD, LEAF, "/ld /dyld /rpath /work /fallback"),
        (OLD, f"sub/{LEAF}", "/dyld /rpath/sub /ld /work/sub"),
        (OLD, f"/abs/{LEAF}", "/dyld /abs"),
        (OLD, RPATH_LEAF, "/dyld /rpath /ld"),
        ("12.6", LEAF, "/dyld /rpath /work /fallback"),
        (NEW, LEAF, "/dyld /work /rpath /usr/lib /fallback"),
        (NEW, f"sub/{LEAF}", "/dyld /work/sub /rpath/sub /usr/lib/sub"),
        (NEW, f"/abs/{LEAF}", "/dyld /abs"),
    ],
)
def test_the_order_for_dlopen(tmp_path, version, name, order):
    tree = MacTree(tmp_path, version)
    trace = tree.drive(
        tree.put("/app", app(rpaths=["/rpath"])), env=EVERY_VARIABLE, cwd="/work", opens=[{"name": name}]
    )
    assert folders(trace.tried(name)) == order and trace["loads"]


@pytest.mark.parametrize(
    "version, program, built, order",
    [
        (OLD, "/app", {}, "/Users/me/lib /usr/local/lib /usr/lib"),
        (OLD, "/usr/bin/app", {}, ""),
        ("10.15.7", "/app", {"signature": code_signature(HARDENED)}, "/usr/lib"),
        (NEW, "/app", {}, "/usr/local/lib /usr/lib"),
        (NEW, "/usr/bin/app", {}, "/usr/lib"),
        (NEW, "/app", {"sdk": "14.0"}, ""),
        ("12.6", "/app", {"sdk": "14.0"}, "/usr/local/lib /usr/lib"),
    ],
)
def test_default_fallback_folders(tmp_path, version, program, built, order):
    tree = MacTree(tmp_path, version)
    assert folders(tree.resolve(tree.put(program, app(RPATH_LEAF, **built))).tried(RPATH_LEAF)) == order


@both_eras
def test_frameworks_have_their_own_variables_and_fallbacks(tmp_path, version):
    tree = MacTree(tmp_path, version)
    tree.put("/dyld/Kit", MachO("Kit"))
    for folder in ("/Library/Frameworks", "/mine"):
        tree.put(f"{folder}/{FRAMEWORK}", MachO(f"@rpath/{FRAMEWORK}"))
    program = tree.put("/app", app(f"@rpath/{FRAMEWORK}"))
    assert tree.resolve(program, env=EVERY_VARIABLE).loaded()[0] == f"/Library/Frameworks/{FRAMEWORK}"
    for variable in ("DYLD_FRAMEWORK_PATH", "DYLD_FALLBACK_FRAMEWORK_PATH"):
        assert tree.resolve(program, env={variable: "/mine"}).loaded()[0] == f"/mine/{FRAMEWORK}"


@both_eras
def test_the_variable_beats_an_absolute_name_and_an_empty_entry_is_the_root(tmp_path, version):
    tree = MacTree(tmp_path, version)
    name = tree.put(f"/abs/{LEAF}", MachO(f"/abs/{LEAF}"))
    tree.put(f"/{LEAF}", MachO(LEAF))
    trace = tree.drive(tree.put("/app", app(name)), env={"DYLD_LIBRARY_PATH": "~/lib:"}, cwd="/work")
    assert (trace.path(name), trace.tried(name)) == (f"/{LEAF}", [f"/work/~/lib/{LEAF}"])


def test_a_programs_own_variables_come_after_the_environments(tmp_path):
    tree = MacTree(tmp_path)
    setting = load_command(ENVIRONMENT, "DYLD_LIBRARY_PATH=@executable_path/lib")
    trace = tree.resolve(tree.put("/opt/app", app(RPATH_LEAF, commands=[setting])), env=EVERY_VARIABLE)
    assert folders(trace.tried(RPATH_LEAF)[:2]) == "/dyld /opt/lib"


@both_eras
def test_rpaths_stack_up_and_each_is_relative_to_its_owner(tmp_path, version):
    tree = MacTree(tmp_path, version)
    tree.put("/c/low.dylib", MachO("/c/low.dylib", [RPATH_LEAF], ["@loader_path/own", "@executable_path/exe", "near"]))
    tree.put("/b/mid.dylib", MachO("/b/mid.dylib", ["/c/low.dylib"], ["@loader_path/mid"]))
    program = tree.put("/a/app", app("/b/mid.dylib", rpaths=["@loader_path"]))
    trace = tree.drive(program, cwd="/work", opens=[{"name": "@rpath/late.dylib", "caller": "/c/low.dylib"}])
    assert folders(trace.tried(RPATH_LEAF)[:5]) == "/c/own /a/exe /work/near /b/mid /a"
    assert folders(trace.tried("@rpath/late.dylib")) == "/c/own /a/exe /work/near /a"


@pytest.mark.parametrize("version, order", [(OLD, "/links /real"), (NEW, "/real")])
def test_loader_path_of_a_linked_library(tmp_path, version, order):
    tree = MacTree(tmp_path, version)
    library = MachO("/links/mid.dylib", [f"@loader_path/{LEAF}", RPATH_LEAF], ["@loader_path"])
    program = tree.put("/app", app(tree.link("/links/mid.dylib", tree.put("/real/mid.dylib", library))))
    trace = tree.drive(program, env={"DYLD_FALLBACK_LIBRARY_PATH": ""})
    assert (folders(trace.tried(f"@loader_path/{LEAF}")), folders(trace.tried(RPATH_LEAF))) == (order, "/real")


@both_eras
def test_an_images_own_libraries_load_before_any_of_theirs(tmp_path, version):
    tree = MacTree(tmp_path, version)
    for name, needs in {"/a": ["/a1"], "/a1": ["/a2"], "/a2": [], "/b": ["/b1"], "/b1": []}.items():
        tree.put(name, MachO(name, needs))
    assert tree.resolve(tree.put("/app", app("/a", "/b"))).names() == ["/a", "/b", LIBSYSTEM, "/a1", "/a2", "/b1"]


@both_eras
@pytest.mark.parametrize("first, loads", [("/finds", True), ("/lacks", False)])
def test_an_install_name_that_came_earlier_needs_no_rpath(tmp_path, version, first, loads):
    tree = MacTree(tmp_path, version)
    tree.put(f"/lib/{LEAF}", MachO(RPATH_LEAF))
    both = [
        tree.put(name, MachO(name, [RPATH_LEAF], rpaths)) for name, rpaths in {"/finds": ["/lib"], "/lacks": []}.items()
    ]
    assert tree.resolve(tree.put("/app", app(*sorted(both, key=lambda name: name != first))))["loads"] == loads


@pytest.mark.parametrize("version, copies", [(OLD, ["/one"]), (NEW, ["/one", "/copy"])])
def test_a_second_name_for_a_loaded_file(tmp_path, version, copies):
    tree = MacTree(tmp_path, version)
    names = [tree.put("/one", MachO("/one")), tree.link("/link", "one"), tree.put("/copy", MachO("/one"))]
    assert tree.resolve(tree.put("/app", app(*names))).names() == [*copies, LIBSYSTEM]


def test_dlopen_of_a_leaf_finds_a_loaded_rpath_library_in_the_new_dyld(tmp_path):
    tree = MacTree(tmp_path, NEW)
    program = tree.put("/app", app(tree.put("/hidden/x", MachO(RPATH_LEAF))))
    assert tree.drive(program, opens=[{"name": LEAF}])["opened"] == [True]


@both_eras
def test_bad_candidates_are_passed_over(tmp_path, version):
    tree = MacTree(tmp_path, version)
    bad = {"arm64": MachO(LEAF, arch="arm64"), "Linux": Elf(), "dylib": MachO(kind="bundle"), "empty": b""}
    bad["short"] = MachO(LEAF).content()[:2000]
    for folder, content in {**bad, "good": MachO(RPATH_LEAF)}.items():
        tree.put(f"/{folder}/{LEAF}", content)
    trace = tree.resolve(tree.put("/app", app(RPATH_LEAF, rpaths=[f"/{folder}" for folder in [*bad, "good"]])))
    assert trace.path(RPATH_LEAF) == f"/good/{LEAF}"
    assert [word in attempt["reason"] for word, attempt in zip(bad, trace.library(RPATH_LEAF)["tried"])] == [True] * 5


@pytest.mark.parametrize(
    "mac, program, library, process, loads",
    [
        ("arm64", ["x86_64", "arm64"], ["x86_64"], "arm64", False),
        ("arm64", ["x86_64"], ["arm64", "x86_64"], "x86_64", True),
        ("x86_64", ["x86_64", "arm64"], ["x86_64"], "x86_64", True),
        ("x86_64", ["arm64"], ["arm64"], None, False),
    ],
)
def test_the_programs_slice_sets_the_architecture(tmp_path, mac, program, library, process, loads):
    tree = MacTree(tmp_path, NEW, mac)
    tree.put("/lib", Fat([MachO("/lib", arch=arch) for arch in library]))
    trace = tree.resolve(tree.put("/app", Fat([app("/lib", arch=arch) for arch in program])))
    assert (trace["architecture"], trace["loads"]) == (process, loads)


@pytest.mark.parametrize(
    "version, minimum, loads",
    [(OLD, "10.11", False), ("11.7", "10.11", False), ("11.7", "10.14", True), (NEW, "", True)],
)
def test_too_low_a_compatibility_version_ends_the_search(tmp_path, version, minimum, loads):
    tree = MacTree(tmp_path, version)
    tree.put(f"/old/{LEAF}", MachO(RPATH_LEAF, compatibility="6.0", version="9.0", minimum=minimum))
    tree.put(f"/new/{LEAF}", MachO(RPATH_LEAF, compatibility="7.0"))
    trace = tree.resolve(tree.put("/app", app(MachO(RPATH_LEAF, compatibility="7.0"), rpaths=["/old", "/new"])))
    assert trace["loads"] == loads and (loads or "6.0.0, and 7.0.0" in trace.reasons(RPATH_LEAF))


@pytest.mark.parametrize(
    "command, loads",
    [(load_command(number, "/gone", 0, 0, 0), number in (WEAK, LAZY)) for number in (WEAK, LAZY, REEXPORT, UPWARD)]
    + [(load_command(0xC, "/gone", 0x1A741800, 0, 0, flags), flags == 1) for flags in (1, 2)],
    ids=["weak", "lazy", "re-export", "upward", "weak by flag", "re-export by flag"],
)
def test_which_kinds_of_library_are_required(tmp_path, command, loads):
    tree = MacTree(tmp_path)
    assert tree.resolve(tree.put("/app", app(commands=[command])))["loads"] == loads


def test_a_weak_library_that_is_found_must_load_whole(tmp_path):
    tree = MacTree(tmp_path)
    weak = tree.put("/weak", MachO("/weak", ["/gone"]))
    assert not tree.resolve(tree.put("/app", app(commands=[load_command(WEAK, weak, 0, 0, 0)])))["loads"]


@pytest.mark.parametrize(
    "version, built, loads",
    [
        (OLD, {"commands": [struct.pack("<4I", 0x80000034, 16, 0, 0)]}, False),
        ("10.15.7", {"commands": [struct.pack("<4I", 0x80000034, 16, 0, 0)]}, True),
        ("15.4", {"commands": [load_command(RPATH, "/x")] * 2, "sdk": "15.4"}, False),
        ("15.4", {"commands": [load_command(RPATH, "/x")] * 2, "sdk": "15.2"}, True),
    ],
)
def test_load_commands_that_a_release_refuses(tmp_path, version, built, loads):
    tree = MacTree(tmp_path, version)
    assert tree.resolve(tree.put("/app", app(tree.put("/lib", MachO("/lib", **built)))))["loads"] == loads


@pytest.mark.parametrize(
    "version, name, state",
    [
        (NEW, "/usr/lib/libany.dylib", "assumed"),
        (NEW, "/usr/lib/libcudart.dylib", "missing"),
        (NEW, "@rpath/libany.dylib", "missing"),
        (NEW, "@rpath/libc++.1.dylib", "assumed"),
        (NEW, "@rpath/libffi.8.dylib", "missing"),
        (OLD, "/usr/lib/libany.dylib", "missing"),
    ],
)
def test_system_libraries_need_no_file(tmp_path, version, name, state):
    tree = MacTree(tmp_path, version)
    assert tree.resolve(tree.put("/app", app(name))).library(name)["state"] == state


@pytest.mark.parametrize(
    "version, folder, list_at",
    [
        ("11.7", "/System/Library/dyld", 0x18),
        (NEW, "/System/Volumes/Preboot/Cryptexes/OS/System/Library/dyld", 0x1C0),
    ],
)
def test_the_shared_caches_list_is_read(tmp_path, version, folder, list_at):
    tree = MacTree(tmp_path, version)
    cache = bytearray(b"dyld_v1  x86_64".ljust(0x220, b"\0") + b"/usr/lib/libin.2.dylib\0")
    struct.pack_into("<I", cache, 0x10, list_at + 8)
    struct.pack_into("<II", cache, list_at, 0x200, 1)
    struct.pack_into("<I", cache, 0x218, 0x220)
    tree.put(f"{folder}/dyld_shared_cache_x86_64", bytes(cache))
    trace = tree.resolve(tree.put("/app", app("@rpath/libin.2.dylib", "/usr/lib/libin.dylib", "/usr/lib/libout.dylib")))
    assert [library["state"] for library in trace["libraries"][:3]] == ["assumed", "assumed", "missing"]


def test_inserted_libraries_come_first_and_unmodelled_variables_raise_a_doubt(tmp_path):
    tree = MacTree(tmp_path)
    program, inserted = tree.put("/app", app(RPATH_LEAF)), tree.put("/extra", MachO(RPATH_LEAF))
    assert tree.resolve(program, env={"DYLD_INSERT_LIBRARIES": inserted})["loads"]
    assert not tree.resolve(program, env={"DYLD_INSERT_LIBRARIES": f"{inserted}:/gone"})["loads"]
    assert "DYLD_IMAGE_SUFFIX" in tree.resolve(program, env={"DYLD_IMAGE_SUFFIX": "_debug"})["doubts"][0]


def test_a_bundle_alone_has_no_executable_path(tmp_path):
    tree = MacTree(tmp_path)
    trace = tree.resolve(
        tree.put("/x.so", MachO(needs=[RPATH_LEAF], rpaths=["@executable_path/../lib"], kind="bundle"))
    )
    assert trace["loads"] and trace.library(RPATH_LEAF)["state"] == "unknown"


def test_an_added_rpath(tmp_path):
    tree = MacTree(tmp_path)
    tree.put(f"/lib/{LEAF}", MachO(RPATH_LEAF))
    assert tree.drive(tree.put("/app", app(RPATH_LEAF)), added_rpaths={"/app": ["/lib"]})["loads"]


CUSTOM = "enabled (Custom Configuration).\n\nConfiguration:\n\tFilesystem Protections: {}\n\tDebugging Restrictions: {}"
RESTRICT_SECTION = '__attribute__((used, section("__RESTRICT,__restrict"))) static const char mark = 1;'


@pytest.mark.parametrize(
    "version, sip, path, built, strips",
    [
        (OLD, "enabled.", "/usr/bin/app", {}, True),
        (OLD, "enabled.", "/System/app", {}, True),
        (OLD, "enabled.", "/usr/local/bin/app", {}, False),
        (OLD, "disabled.", "/usr/bin/app", {}, False),
        (OLD, CUSTOM.format("disabled", "enabled"), "/usr/bin/app", {}, True),
        (OLD, CUSTOM.format("enabled", "disabled"), "/usr/bin/app", {}, False),
        (OLD, "disabled.", "/app", {"source": RESTRICT_SECTION}, True),
        (OLD, "enabled.", "/app", {"signature": code_signature(RESTRICT)}, True),
        (OLD, "enabled.", "/app", {"signature": code_signature(RESTRICT | VALIDATE)}, False),
        ("10.11.6", "enabled.", "/app", {"signature": code_signature(RESTRICT | VALIDATE)}, True),
        (OLD, "enabled.", "/app", {"signature": code_signature(HARDENED)}, False),
        (NEW, "enabled.", "/app", {"signature": code_signature(HARDENED, "cs.allow-jit")}, True),
        (
            NEW,
            "enabled.",
            "/app",
            {"signature": code_signature(HARDENED, "cs.allow-dyld-environment-variables")},
            False,
        ),
    ],
)
def test_which_programs_lose_the_variables(tmp_path, version, sip, path, built, strips):
    tree = MacTree(tmp_path, version, sip=sip)
    tree.put(f"/dyld/{LEAF}", MachO(RPATH_LEAF))
    trace = tree.resolve(tree.link("/started", tree.put(path, app(RPATH_LEAF, **built))), env=EVERY_VARIABLE)
    assert (trace["loads"], trace["restricted"]) == (not strips, strips)
    assert ("LD_LIBRARY_PATH" in trace["stripped_variables"]) == (strips and version != NEW)


def test_setuid_strips_without_sip(tmp_path):
    tree = MacTree(tmp_path, sip="disabled.")
    program = tree.at(tree.put("/app", app()))
    os.chown(program, os.geteuid() or 4321, -1)
    program.chmod(0o4755)
    assert tree.drive("/app", user="root", env=EVERY_VARIABLE)["restricted"]


def test_a_restricted_program_keeps_only_safe_paths(tmp_path):
    tree = MacTree(tmp_path)
    tree.put("/lib/mid", MachO("/lib/mid", [RPATH_LEAF], ["@loader_path/own", "@executable_path", "near"]))
    trace = tree.resolve(tree.put("/usr/bin/app", app("/lib/mid", "@loader_path/x", rpaths=["@loader_path", "/abs"])))
    assert folders(trace.tried(RPATH_LEAF)) == "/lib/own /abs"
    assert trace.library("@loader_path/x")["state"] == "rejected"


def test_the_new_dyld_lets_a_restricted_program_name_a_file_beside_it(tmp_path):
    tree = MacTree(tmp_path, NEW)
    tree.put("/usr/bin/x", MachO("@loader_path/x"))
    tree.put(f"/usr/bin/{LEAF}", MachO(RPATH_LEAF))
    trace = tree.resolve(tree.put("/usr/bin/app", app("@loader_path/x", RPATH_LEAF, rpaths=["@loader_path"])))
    assert [trace.library(name)["state"] for name in ("@loader_path/x", RPATH_LEAF)] == ["loaded", "missing"]


@pytest.mark.parametrize("version, state", [(NEW, "assumed"), (OLD, "missing")])
def test_a_link_to_a_library_of_the_shared_cache(tmp_path, version, state):
    tree = MacTree(tmp_path, version)
    name = tree.link("/opt/libpacked.dylib", "/usr/lib/libz.1.dylib")
    assert tree.resolve(tree.put("/app", app(name))).library(name)["state"] == state


def python_tree(root):
    tree = MacTree(root)
    for tool in ("/usr/bin/env", "/bin/bash"):
        tree.put(tool, app())
    tree.put("/opt/bin/python", app(RPATH_LEAF))
    tree.put(f"/dyld/{LEAF}", MachO(RPATH_LEAF))
    return tree, {"DYLD_LIBRARY_PATH": "/dyld", "PATH": "/opt/bin:/bin"}


@pytest.mark.parametrize("line, is_doubted", [("/opt/shim", True), ("/usr/bin/env /opt/shim", False)])
def test_an_interpreter_cannot_be_a_script(tmp_path, line, is_doubted):
    tree, env = python_tree(tmp_path)
    tree.put("/opt/shim", "#!/bin/bash\n")
    doubts = tree.resolve(tree.put("/script", f"#!{line}\n"), env=env)["doubts"]
    assert any("names another script" in doubt for doubt in doubts) == is_doubted


@pytest.mark.parametrize(
    "line, chain, loads",
    [
        ("/opt/bin/python#comment", "/opt/bin/python", True),
        (" /usr/bin/env python -u", "/usr/bin/env /opt/bin/python", False),
        ("/usr/bin/env -S DYLD_LIBRARY_PATH=/dyld python", "/usr/bin/env /opt/bin/python", True),
    ],
)
def test_a_scripts_interpreter_is_what_counts(tmp_path, line, chain, loads):
    tree, env = python_tree(tmp_path)
    trace = tree.resolve(tree.put("/script", f"#!{line}\n"), env=env)
    assert [step["path"] for step in trace["chain"]] == ["/script", *chain.split()]
    assert (trace["loads"], trace["stripped_variables"]) == (loads, [] if loads else ["DYLD_LIBRARY_PATH"])


def test_a_shim_loses_the_variables_for_the_program_behind_it(tmp_path):
    tree, env = python_tree(tmp_path)
    trace = tree.drive("/opt/bin/python", env=env, wrappers=[tree.put("/shims/python", "#!/usr/bin/env bash\n")])
    assert [step["strips_variables"] for step in trace["chain"]] == [False, True, True, False]
    assert not trace["loads"] and not trace["restricted"]
    assert folders(trace.tried(RPATH_LEAF)) == "/usr/local/lib /usr/lib"
