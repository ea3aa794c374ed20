"""What `resolve` knows of CUDA: the libraries that are opened at run time, and a file's GPU code."""

import shutil
import subprocess
from pathlib import Path

import pytest
from support.binaries import Elf, Fat, MachO, fatbin, made
from support.loading import LinuxTree, MacTree, resolve
from support.program import cudiag

NVCC = shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")
CUDNN_9 = ["graph", "ops", "cnn", "adv", "engines_runtime_compiled", "engines_precompiled", "heuristic"]


def absent_at_run_time(trace):
    assert trace["loads"]
    return [library["name"] for library in trace["libraries"] if library["need"] == "run-time" and not library["path"]]


def tree_with_driver(root):
    tree = LinuxTree(root)
    tree.put("/usr/lib/libcuda.so.1", Elf("libcuda.so.1"))
    return tree


def test_the_runtime_opens_the_driver_by_its_own_search_path(tmp_path):
    tree = LinuxTree(tmp_path)
    for name in ("libcudart.so.12", "libcuda.so.1"):
        tree.put(f"/opt/{name}", Elf(name))
    program = Elf(main="return 0;", needs=["libcudart.so.12"], runpath="/opt", gpu_code=fatbin("sm_80"))
    assert absent_at_run_time(tree.resolve(tree.put("/app", program))) == ["libcuda.so.1"]
    assert tree.resolve("/app", env={"LD_LIBRARY_PATH": "/opt"}).path("libcuda.so.1") == "/opt/libcuda.so.1"


def test_a_program_with_a_static_runtime_opens_the_driver_itself(tmp_path):
    tree = LinuxTree(tmp_path)
    assert absent_at_run_time(tree.resolve(tree.put("/plain", Elf(main="return 0;")))) == []
    program = tree.put("/app", Elf(main="return 0;", gpu_code=fatbin("sm_80")))
    assert absent_at_run_time(tree.resolve(program)) == ["libcuda.so.1"]


@pytest.mark.parametrize(
    "soname, file, beside, builtins",
    [
        ("libnvrtc.so.11.2", "libnvrtc.so.11.8.89", None, "11.8"),
        ("libnvrtc.so.11.2", "libnvrtc.so.11.2", None, None),
        ("libnvrtc.so.11.1", "libnvrtc.so.11.1", None, "11.1"),
        ("libnvrtc.so.12", "libnvrtc.so.12", "nvidia/cuda_nvrtc/lib/libnvrtc-builtins.so.12.4", "12.4"),
        ("libnvrtc.so.12", "libnvrtc.so.12", "nvidia_cuda_nvrtc_cu12-12.6.77.dist-info/METADATA", "12.6"),
        ("libnvrtc.so.12", "libnvrtc.so.12", "nvidia_cuda_nvrtc_cu11-11.8.89.dist-info/METADATA", None),
    ],
)
def test_nvrtc_opens_the_builtins_of_its_minor_version_if_that_can_be_told(tmp_path, soname, file, beside, builtins):
    tree = LinuxTree(tmp_path)
    if beside:
        tree.put(f"/site/{beside}", Elf())
    trace = tree.resolve(tree.put(f"/site/nvidia/cuda_nvrtc/lib/{file}", Elf(soname)))
    assert absent_at_run_time(trace) == ([f"libnvrtc-builtins.so.{builtins}"] if builtins else [])


@pytest.mark.parametrize(
    "installed, absent",
    [
        (CUDNN_9, []),
        (["graph", "engines_runtime_compiled"], []),
        ([part for part in CUDNN_9 if part != "ops"], ["libcudnn_ops.so.9"]),
        ([], ["libcudnn_graph.so.9"]),
    ],
    ids=["whole", "JIT build", "one part gone", "alone"],
)
def test_cudnn_9_opens_its_parts(tmp_path, installed, absent):
    tree = tree_with_driver(tmp_path)
    for name in ["libcudnn.so.9", *(f"libcudnn_{part}.so.9" for part in installed)]:
        tree.put(f"/opt/{name}", Elf(name, runpath="$ORIGIN"))
    assert absent_at_run_time(tree.resolve("/opt/libcudnn.so.9")) == absent


def test_cudnn_9_prefers_a_part_of_its_own_release(tmp_path):
    tree = tree_with_driver(tmp_path)
    tree.put("/other/libcudnn_graph.so.9", Elf("libcudnn_graph.so.9"))
    own = tree.put("/opt/libcudnn_graph.so.9.1.0", Elf("libcudnn_graph.so.9"))
    library = tree.put("/opt/libcudnn.so.9.1.0", Elf("libcudnn.so.9", runpath="$ORIGIN"))
    assert tree.resolve(library, env={"LD_LIBRARY_PATH": "/other"}).loaded("run-time")[1:] == [own]


def test_cudnn_8_needs_all_six_parts(tmp_path):
    tree = tree_with_driver(tmp_path)
    assert len(absent_at_run_time(tree.resolve(tree.put("/libcudnn.so.8", Elf("libcudnn.so.8"))))) == 6


def test_run_time_loads_on_a_mac(tmp_path):
    tree = MacTree(tmp_path)
    names = [f"lib{stem}.9.1.dylib" for stem in ("cudart", "nvrtc", "nvrtc-builtins")]
    for name in names:
        tree.put(f"/cuda/{name}", MachO(f"@rpath/{name}"))
    module = tree.put("/x.so", MachO(needs=[f"/cuda/{name}" for name in names[:2]], kind="bundle"))
    driver = "/usr/local/cuda/lib/libcuda.dylib"
    assert absent_at_run_time(tree.resolve(module)) == [driver, names[2]]
    assert absent_at_run_time(tree.resolve(module, env={"DYLD_LIBRARY_PATH": "/cuda"})) == [driver]


def test_targets_are_counted_by_container(tmp_path):
    code = fatbin("sm_80 sm_90a compute_90", "sm_100f sm_80", ptx="8.7") + bytes(24) + fatbin("sm_80")
    file = Elf(gpu_code=code).write(tmp_path / "x.so")
    assert resolve(file, "--gpu-code")["gpu_code"] == {
        "containers": 3,
        "targets": ["sm_80", "sm_90a", "sm_100f", "compute_90"],
        "containers_with": {"sm_80": 3, "sm_90a": 1, "sm_100f": 1, "compute_90": 1},
        "ptx_version": "8.7",
    }
    assert "sm_90a        cubin  in 1" in cudiag("resolve", "--gpu-code", file).stdout


def test_gpu_code_in_a_fat_mach_o_file(tmp_path):
    tree = MacTree(tmp_path)
    tree.put("/x", Fat([MachO("/x", arch="arm64"), MachO("/x", gpu_code=fatbin("sm_30 compute_30"))]))
    assert tree.resolve("/x", "--gpu-code")["gpu_code"]["targets"] == ["sm_30", "compute_30"]


@pytest.mark.parametrize("code", [b"not a container!" * 2, fatbin("sm_80")[:-8], fatbin("sm_80").replace(b"@", b"\0")])
def test_corrupt_gpu_code_is_an_error_that_names_the_file(tmp_path, code):
    done = cudiag("resolve", "--gpu-code", Elf(gpu_code=code).write(tmp_path / "x.so"))
    assert done.returncode == 2 and "x.so: has" in done.stderr and "GPU code" in done.stderr


@pytest.mark.skipif(not NVCC, reason="needs the CUDA Toolkit")
def test_the_targets_that_nvcc_was_asked_for(tmp_path):
    codes = [("80", "sm_86"), ("90a", "sm_90a"), ("75", "compute_75")]
    command = [Path(NVCC).resolve(), "-x", "cu", "-c", "source", "-o", "out", "-Xfatbin=-compress-all"]
    version = subprocess.check_output([NVCC, "--version"], text=True)
    kernel = made(
        command + [f"-gencode=arch=compute_{arch},code={code}" for arch, code in codes],
        source="__global__ void fill(int* out) { *out = 1; }",
        version=version,
    )
    assert resolve(kernel, "--gpu-code")["gpu_code"]["targets"] == [code for _, code in codes]
