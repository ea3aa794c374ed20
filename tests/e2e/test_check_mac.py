"""The macOS codes, each with a faulty Mac and a healthy one."""

import pytest

from support.binaries import Elf, MachO
from support.mac_machine import FARM, HOME, MacMachine


@pytest.fixture
def mac(tmp_path):
    return MacMachine(tmp_path).add_cuda()


def tensorflow_in_conda(mac, *versions):
    python, site = mac.add_python()
    mac.add_tensorflow(site, *versions)
    return python


def link_into_home(mac):
    for library in mac.real(FARM).iterdir():
        mac.symlink(f"{HOME}/lib/{library.name}", f"{FARM}/{library.name}")


def test_a_healthy_mac_is_described(mac):
    link_into_home(mac)
    facts = mac.check(tensorflow_in_conda(mac)).is_quiet().report["facts"]
    assert (facts["host"]["build"], facts["host"]["sip"], facts["driver"]["cuda_version"]) == (
        "17G65",
        "enabled",
        "9.2",
    )
    assert [(toolkit["version"], toolkit["cudnn"]) for toolkit in facts["toolkits"]] == [("9.2.148", "7.1.4")]


def test_a_newer_macos_is_the_one_cause_of_all_about_cuda(tmp_path):
    mac = MacMachine(tmp_path, "10.15.7", "19H2").add_cuda()
    mac.check(tensorflow_in_conda(mac)).blames("macos-unsupported", "10.15.7", fix="10.13.6")
    other = mac.write("/usr/local/bin/viewer", MachO(kind="execute", needs=["@rpath/libpng16.16.dylib"]))
    assert mac.check(other).causes == ["macos-unsupported", "library-not-found"]


def test_apple_silicon(tmp_path):
    mac = MacMachine(tmp_path, "14.5", "23F79", gpu="", arch="arm64")
    native = mac.check(mac.add_python()[0])
    native.blames("macos-unsupported", "Apple silicon", fix="Metal")
    assert native.warnings == []
    assert mac.check(mac.add_python(arch="x86_64")[0]).warnings == ["python-under-rosetta"]


def test_an_unplugged_egpu(tmp_path):
    MacMachine(tmp_path, gpu="").add_cuda().check().blames("no-nvidia-gpu", fix="eGPU")


@pytest.mark.parametrize("gpu, needs_it", [("GeForce GTX 1070", True), ("GeForce GT 750M", False)])
def test_only_maxwell_and_pascal_need_the_web_driver(tmp_path, gpu, needs_it):
    mac = MacMachine(tmp_path, gpu=gpu)
    mac.add_cuda_driver()
    missing = mac.check()
    mac.add_web_driver()
    mac.answer("nvram nvda_drv", "")
    unselected = mac.check()
    if needs_it:
        missing.blames("web-driver-missing", fix="387.10.10.10.40.105")
        unselected.blames("web-driver-not-selected", fix="nvda_drv")
    else:
        missing.is_quiet()
        unselected.is_quiet()


def test_a_security_update_orphans_the_web_driver(tmp_path):
    mac = MacMachine(tmp_path, build="17G5019").add_cuda()
    mac.check().blames("web-driver-build-mismatch", "17G65", "17G5019", fix="387.10.10.10.40.122")


def test_the_cuda_driver(mac):
    mac.add_cuda_driver("396.148", "378.10.10.10")
    mac.check().blames("cuda-driver-mismatch", "378.10.10.10", "error 35")
    mac.add_cuda_driver("387.178")
    mac.check().blames("driver-too-old", "9.1", "9.2")
    mac.delete("/Library/Frameworks", f"{FARM}/libcuda.dylib")
    link_into_home(mac)
    mac.check(tensorflow_in_conda(mac)).blames("driver-missing", "CUDA.framework")


CUSTOM = "System Integrity Protection status: enabled (Custom Configuration).\n\nConfiguration:\n\tDebugging Restrictions: {}\n"


@pytest.mark.parametrize("status, strips", [(CUSTOM.format("enabled"), True), (CUSTOM.format("disabled"), False)])
def test_a_script_started_through_env(mac, status, strips):
    mac.answer("csrutil status", status)
    python = tensorflow_in_conda(mac)
    mac.export(f"DYLD_LIBRARY_PATH={FARM}", f"PATH={HOME}/miniconda3/bin:$PATH")
    script = mac.write(f"{HOME}/train.py", "#!/usr/bin/env python\nimport tensorflow\n", 0o755)
    if strips:
        mac.check(script).blames("dyld-variables-stripped", "/usr/bin/env", fix=f"{python} {script}", verified=True)
    else:
        assert mac.check(script).causes == []
    assert mac.check(mac.write(script, f"#!{python}\n", 0o755)).causes == []


def test_links_are_not_offered_for_a_protected_python(mac):
    mac.add_tool("/usr/bin/python")
    mac.add_tensorflow("/Library/Python/2.7/site-packages")
    mac.export(f"DYLD_LIBRARY_PATH={FARM}")
    link_into_home(mac)
    cause = mac.check("/usr/bin/python").blames("dyld-variables-stripped", fix="install_name_tool", verified=True)
    assert "ln -s" not in str(cause["fixes"])


def test_an_egg_has_no_record(mac):
    python, site = mac.add_python()
    egg = f"{site}/cupy-4.2.0-py3.6-macosx-10.9-x86_64.egg"
    mac.write(f"{site}/easy-install.pth", f"./{egg.rpartition('/')[2]}\n")
    mac.write(f"{egg}/cupy/__init__.py")
    mac.write(f"{egg}/cupy/cuda/runtime.so", MachO(kind="bundle", needs=["@rpath/libcudart.9.2.dylib"], rpaths=[FARM]))
    assert mac.check(python).is_quiet().report["summary"].startswith("CuPy 4.2.0 should work")


def test_launch_agents(mac):
    def agent(name, value, **keys):
        mac.plist(
            f"{HOME}/Library/LaunchAgents/vars.plist",
            Label="vars",
            ProgramArguments=["/bin/launchctl", "setenv", name, value],
            **(keys or {"RunAtLoad": True}),
        )
        return mac.check()

    agent("CUDA_HOME", "/usr/local/cuda").is_quiet()
    agent("DYLD_LIBRARY_PATH", FARM).warns("launchd-setenv-ineffective", "SIP", fix=f"{HOME}/lib")
    agent("PATH", "/usr/local/cuda/bin:$PATH").warns("launchd-setenv-ineffective", "$PATH")
    agent("PATH", "/bin:$PATH", KeepAlive={"SuccessfulExit": False}).warns("launchd-setenv-ineffective", "$PATH")
    agent("PATH", "/bin:$PATH", RunAtLoad=False).is_quiet()


def test_early_tensorflow(tmp_path):
    mac = MacMachine(tmp_path, "10.12.6", "16G29", "GeForce GT 750M")
    mac.add_cuda_driver("8.0.90")
    mac.add_toolkit("8.0.61", "5.1.10")
    python = tensorflow_in_conda(mac, "1.0.1", "8.0")
    mac.export(f"DYLD_LIBRARY_PATH={FARM}")
    mac.check(python).blames("library-not-found", "libcuda.1.dylib", fix="ln -s libcuda.dylib", verified=True)
    mac.symlink(f"{FARM}/libcuda.1.dylib", "libcuda.dylib")
    assert mac.check(python).causes == []
    mac.add_toolkit("8.0.61", "5.0.5")
    mac.check(python).blames("cudnn-mismatch", "5.1", "5.0.5")
    mac.delete("/Library/Frameworks", f"{FARM}/libcuda.dylib")  # The link of the other name now dangles.
    assert mac.check(python).causes == ["driver-missing", "cudnn-mismatch"]


def test_the_farm_of_links(mac):
    mac.write("/Developer/NVIDIA/CUDA-9.2/lib/libnccl.so.2", Elf("libnccl.so.2"))
    mac.check().warns("library-broken", "a Linux library")
    mac.delete("/Developer/NVIDIA/CUDA-9.2/lib/libnccl.so.2")
    mac.add_toolkit("9.1.128")
    mac.symlink("/usr/local/cuda/include", "/Developer/NVIDIA/CUDA-9.2/include")
    mac.check().warns("toolkit-mismatch", "CUDA-9.1", "CUDA-9.2")
    mac.delete("/Developer/NVIDIA/CUDA-9.2")
    mac.export(f"DYLD_LIBRARY_PATH={FARM}")
    mac.check(tensorflow_in_conda(mac)).blames("library-broken", "libcudart.9.2.dylib", "which is gone")
