"""Our declarations of NVIDIA's interfaces, and our kernel, against the toolkit's own headers and assembler."""

import re
import subprocess

import pytest
from support.drivers import TOOLKIT, needs_toolkit
from support.program import REPOSITORY

pytestmark = needs_toolkit
WORKER = REPOSITORY / "probes/worker"
OURS = (WORKER / "nvidia_api.hpp").read_text()

# Two parameters agree if they are passed alike: numbers of one size, or pointers to things that agree.
AGREEMENT = """
#include "probes/worker/nvidia_api.hpp"
#include <type_traits>
using namespace cudiag::worker;

template <class Ours, class Theirs> constexpr bool agree() {
    if constexpr (std::is_void_v<Ours>)
        return std::is_void_v<Theirs> || std::is_class_v<Theirs>;
    else if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>)
        return agree<std::remove_pointer_t<Ours>, std::remove_pointer_t<Theirs>>();
    else
        return !std::is_pointer_v<Ours> && !std::is_pointer_v<Theirs> && sizeof(Ours) == sizeof(Theirs);
}
template <class... Ours, class Code, class... Theirs> constexpr bool agree(Entry<Ours...>, Code (*)(Theirs...)) {
    return sizeof(Code) == sizeof(int) && (agree<Ours, Theirs>() && ...);
}
"""

NVML_LAYOUTS = [
    ("PciInfo", "nvmlPciInfo_t", {"shortBusId": "busIdLegacy", "busId": "busId"}),
    ("MemoryInfo", "nvmlMemory_t", {"total": "total", "free": "free"}),
    ("ProcessInfo", "nvmlProcessInfo_v2_t", {"pid": "pid", "usedMemory": "usedGpuMemory"}),
    ("OldProcessInfo", "nvmlProcessInfo_v1_t", {"pid": "pid", "usedMemory": "usedGpuMemory"}),
]


def entries(prefix):
    return [f"agree({ours}, {theirs})" for ours, theirs in re.findall(rf'(\w+)\{{\s*"({prefix}\w+)"\}}', OURS)]


def constants(prefix):
    return [f"{ours} == {theirs}" for ours, theirs in re.findall(rf"int (\w+) = \d+; +// ({prefix}\w+)", OURS)]


def compile_claims(header, claims):
    source = f"#include <{header}>\n{AGREEMENT}" + "".join(f'static_assert({claim}, "untrue");\n' for claim in claims)
    # These make the headers declare every version of a function under its exported name.
    macros = ["-D__CUDA_API_VERSION_INTERNAL", "-DNVML_NO_UNVERSIONED_FUNC_DEFS"]
    command = ["c++", "-std=c++20", "-fsyntax-only", *macros, f"-I{TOOLKIT}/include", f"-I{REPOSITORY}", "-xc++", "-"]
    return subprocess.run(command, input=source, capture_output=True, text=True)


def hold(header, claims):
    if not (TOOLKIT / "include" / header).exists():
        pytest.skip(f"the toolkit in {TOOLKIT} has no {header}")
    done = compile_claims(header, claims)
    assert done.returncode == 0, done.stderr


def test_every_declaration_is_held_against_a_header():
    assert len(entries("cu") + entries("nvml") + entries("nvrtc")) == OURS.count("constexpr Entry<")
    assert len(constants("CU") + constants("NVML") + constants("NVRTC")) == OURS.count("constexpr int ")


def test_the_driver_api():
    rows = [line.split("\t") for line in (WORKER / "attributes.tsv").read_text().splitlines()[2:]]
    attributes = [f"{number} == CU_DEVICE_ATTRIBUTE_{name.upper()}" for number, name in rows]
    hold("cuda.h", entries("cu") + constants("CU") + attributes)


def test_the_wrong_version_of_a_function_would_be_noticed():
    assert "untrue" in compile_claims("cuda.h", ["agree(deviceTotalMemory, cuDeviceTotalMem)"]).stderr


def test_nvml():
    layouts = [
        f"offsetof({ours}, {our_field}) == offsetof({theirs}, {their_field})"
        for ours, theirs, fields in NVML_LAYOUTS
        for our_field, their_field in fields.items()
    ]
    hold("nvml.h", entries("nvml") + constants("NVML") + layouts)


def test_nvrtc():
    hold("nvrtc.h", entries("nvrtc") + constants("NVRTC"))


def test_ptxas_accepts_the_smoke_kernel_for_its_oldest_and_newest_gpu(tmp_path):
    ptxas = TOOLKIT / "bin/ptxas"
    if not ptxas.exists():
        pytest.skip(f"the toolkit in {TOOLKIT} has no ptxas")
    manual = subprocess.run([ptxas, "--help"], capture_output=True, text=True).stdout
    targets = sorted(map(int, re.findall(r"'sm_(\d+)'", manual)))
    for target in (targets[0], targets[-1]):
        cubin = tmp_path / f"{target}.cubin"
        subprocess.run([ptxas, f"-arch=sm_{target}", WORKER / "vector_add.ptx", "-o", cubin], check=True)
        assert b".text.vector_add" in cubin.read_bytes()
