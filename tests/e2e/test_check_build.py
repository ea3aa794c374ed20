"""`check --build`, on both systems."""

import shutil

import pytest

from support.binaries import MachO
from support.linux_machine import PYTHON, LinuxMachine
from support.mac_machine import FARM, HOME, MacMachine
from support.program import cudiag_json

TREE = f"{HOME}/src/tensorflow"


def settings_of(diagnosis):
    return {setting["name"]: setting["value"] for setting in diagnosis.report["facts"]["build"]["settings"]}


def test_linux_settings_and_missing_tools(tmp_path):
    box = LinuxMachine(tmp_path, ["T4", "RTX 3090"])
    assert box.check("--build").causes == ["build-tool-missing"] * 2
    box.add_toolkit()
    box.add_gcc(13)
    settings = settings_of(box.check("--build").is_quiet())
    assert (settings["CMAKE_CUDA_ARCHITECTURES"], settings["TORCH_CUDA_ARCH_LIST"]) == ("75;86", "7.5;8.6")


def test_a_gcc_that_the_toolkits_own_header_refuses(tmp_path):
    box = LinuxMachine(tmp_path)
    box.add_toolkit(newest_gcc=11)
    box.add_gcc(13, 12, 11, 10)
    box.check().warns("host-compiler-unsupported")
    box.check("--build").blames(
        "host-compiler-unsupported", "host_config.h", fix="-ccbin /usr/bin/g++-11", verified=True
    )
    box.symlink("/usr/local/cuda-12.6/bin/gcc", "/usr/bin/gcc-10")
    box.check("--build").is_quiet()


def test_the_toolkit_against_the_gpu_and_against_torch(tmp_path):
    box = LinuxMachine(tmp_path, ["GTX 1080"], "580.65.06")
    box.add_gcc(12)
    box.add_toolkit("12.6")
    box.add_toolkit("13.0")
    box.check("--build").blames("toolkit-mismatch", "GTX 1080", fix="CUDA_HOME=/usr/local/cuda-12.6", verified=True)
    assert "CUDA_HOME" not in str(box.check("--build").report["facts"]["build"]["settings"])
    box.add_toolkit("11.8")
    box.add_torch()
    box.check(PYTHON).is_quiet()
    box.check("--build", PYTHON).blames("toolkit-mismatch", "PyTorch", fix="cuda-12.6", verified=True)


@pytest.fixture
def mac(tmp_path):
    """Ready to build TensorFlow 1.5."""
    mac = MacMachine(tmp_path).add_cuda()
    mac.add_xcode("9.2")
    mac.symlink("/usr/local/lib/libcudart.9.2.dylib", f"{FARM}/libcudart.9.2.dylib")
    for tool in (
        "/usr/local/bin/bazel",
        "/usr/local/bin/greadlink",
        "/Library/Java/JavaVirtualMachines/8.jdk/Contents/Home/bin/javac",
    ):
        mac.add_tool(tool)
    mac.answer("bazel version", "Build label: 0.8.1\n")
    site = mac.add_python("/usr/local")[1]
    for module in ("six.py", "numpy/__init__.py", "wheel/__init__.py"):
        mac.write(f"{site}/{module}")
    set_release(mac, 5)
    return mac


def set_release(mac, minor):
    parts = {"MAJOR": 1, "MINOR": minor, "PATCH": 0}
    mac.write(
        f"{TREE}/tensorflow/core/public/version.h",
        "".join(f"#define TF_{name}_VERSION {n}\n" for name, n in parts.items()),
    )


def test_the_answers_to_configure(mac):
    settings = settings_of(mac.check("--build", TREE).is_quiet())
    names = ("TF_CUDA_VERSION", "TF_CUDNN_VERSION", "TF_CUDA_COMPUTE_CAPABILITIES", "CUDA_TOOLKIT_PATH")
    assert [settings[name] for name in names] == ["9.2", "7", "6.1", "/usr/local/cuda"]


def test_the_settings_for_cupy(mac):
    mac.write(f"{HOME}/src/cupy/cupy/__init__.py")
    settings = settings_of(mac.check("--build", f"{HOME}/src/cupy").is_quiet())
    assert (settings["MACOSX_DEPLOYMENT_TARGET"], settings["CXX"]) == ("10.9", "clang++")


def test_a_newer_xcode_beside_a_fit_one(mac):
    mac.add_xcode("10.1", "Xcode 10")
    fix = "xcode-select --switch /Applications/Xcode.app/Contents/Developer"
    mac.check("--build", TREE).blames("host-compiler-unsupported", "Xcode 10.1", fix=fix, verified=True)


@pytest.mark.parametrize("version", ["0.4.5", "0.11.1"])
def test_bazel_too_old_or_too_new(mac, version):
    mac.answer("bazel version", f"Build label: {version}-homebrew\n")
    mac.check("--build", TREE).blames("bazel-unsupported", version, fix="Bazel 0.9.0")


def test_the_trees_own_bazel_limits(mac):
    mac.write(f"{TREE}/configure.py", "def check_bazel_version(low, high):\n  check_bazel_version('0.6.0', '0.7.0')\n")
    mac.check("--build", TREE).blames("bazel-unsupported", "up to 0.7.0")


@pytest.mark.parametrize(
    "path, words",
    [
        ("/usr/local/bin/bazel", "Bazel"),
        ("/usr/local/bin/greadlink", "coreutils"),
        ("/Library/Java", "JDK"),
        ("/usr/local/lib/python3.6/site-packages/wheel", "wheel"),
        ("/Developer/NVIDIA/*/include/cudnn.h", "cudnn.h"),
    ],
)
def test_a_missing_tool(mac, path, words):
    mac.delete(path)
    mac.check("--build", TREE).blames("build-tool-missing", words)


def test_the_header_of_nccl_from_1_8(mac):
    set_release(mac, 8)
    mac.answer("bazel version", "Build label: 0.13.0\n")
    mac.write("/Developer/NVIDIA/CUDA-9.2/include/nccl.h", "#define NCCL_MAJOR 2\n")
    mac.check("--build", TREE).blames("build-tool-missing", "nccl.h", fix="NCCL_INSTALL_PATH unset", verified=True)


def test_bazels_tools_lose_the_variables(mac):
    mac.delete("/usr/local/lib/libcudart*")
    mac.export(f"DYLD_LIBRARY_PATH={FARM}")
    mac.check("--build", TREE).blames("dyld-variables-stripped", "/bin/bash", fix="/usr/local/lib", verified=True)


def test_patches_are_given_by_file_and_line(mac):
    kernel = f"{TREE}/tensorflow/core/kernels/split_lib_gpu.cu.cc"
    mac.write(kernel, "// __align__(sizeof(T)) was here\nextern __shared__ char a[];\n")
    mac.check("--build", TREE).is_quiet()
    mac.add_lines(kernel, "extern __shared__ __align__(sizeof(T)) char b[];")
    mac.check("--build", TREE).blames(
        "source-patch-needed", f"line 3 of {kernel}", fix="__shared__ char b[]", verified=True
    )


def test_openmp_is_patched_out_unless_it_is_there(mac):
    mac.write(f"{TREE}/third_party/gpus/cuda/BUILD.tpl", '    linkopts = ["-lgomp"],\n')
    mac.check("--build", TREE).blames("source-patch-needed", "libgomp", verified=True)
    mac.write("/usr/local/lib/libgomp.dylib", MachO("libgomp.dylib"))
    mac.check("--build", TREE).is_quiet()


@pytest.mark.parametrize(
    "setting, is_fine",
    [
        ('TF_CUDA_VERSION="9.2"', True),
        ('TF_CUDA_VERSION="9.0"', False),
        ('TF_CUDA_COMPUTE_CAPABILITIES="3.5,5.2"', True),
        ('TF_CUDA_COMPUTE_CAPABILITIES="7.0"', False),
    ],
)
def test_a_tree_that_was_configured_for_another_machine(mac, setting, is_fine):
    mac.write(f"{TREE}/.tf_configure.bazelrc", f"build --action_env {setting}\n")
    assert mac.check("--build", TREE).causes == ([] if is_fine else ["toolkit-mismatch"])


def test_a_source_folder_that_is_not_there(mac):
    done = mac.run("--build", "/src/nothing")
    assert done.returncode == 2 and "/src/nothing" in done.stderr


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs the CUDA Toolkit")
def test_the_real_nvcc_compiles_a_kernel():
    def status(**variables):
        report = cudiag_json(
            "check", "--build", "--timeout", "300", env={"CUDACXX": shutil.which("nvcc")} | variables, timeout=400
        )
        return next(check["status"] for check in report["checks"] if check["code"] == "trial-compile-failed")

    assert status() == "passed"
    assert status(NVCC_APPEND_FLAGS="--no-such-option") == "failed"
