"""Writes a machine for the dashboard to show: `python3 -m web.machines NAME FOLDER`, with tests/ on PYTHONPATH."""

import plistlib
import sys
from pathlib import Path

from support.binaries import LIBSYSTEM, NATIVE, Elf, MachO, fatbin, native_file

DRIVER = "550.107.02"
LIBRARIES = f"usr/lib/{NATIVE}-linux-gnu"
PACKAGES = "home/dev/venv/lib/python3.11/site-packages"
MARKUP = "<img src=x onerror=alert(1)>"


def write(root: Path, files: dict[str, str | bytes | Path | Elf | MachO]) -> None:
    """A Path is the target of a link."""
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Path):
            path.symlink_to(content)
        elif isinstance(content, (Elf, MachO)):
            content.write(path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
            path.chmod(0o666 if name.startswith("dev/") else 0o755)


def linux_with_a_gpu(root: Path) -> None:
    gpu = "sys/bus/pci/devices/0000:01:00.0"
    loader = {"x86_64": "lib64/ld-linux-x86-64.so.2", "aarch64": "lib/ld-linux-aarch64.so.1"}[NATIVE]
    write(
        root,
        {
            "etc/os-release": 'PRETTY_NAME="Ubuntu 24.04.1 LTS"\nID=ubuntu\nVERSION_ID="24.04"\n',
            "proc/sys/kernel/hostname": "workstation\n",
            "etc/passwd": "root:x:0:0::/root:/bin/bash\ndev:x:4242:4242::/home/dev:/bin/bash\n",
            "home/dev/.profile": ". ~/.bashrc\n",
            "home/dev/.bashrc": "export LD_LIBRARY_PATH=/opt/gone:/opt/cuda-12.4/lib\n",
            "proc/sys/kernel/osrelease": "6.8.0-45-generic\n",
            "proc/modules": "nvidia_uvm 1 0 - Live 0x0\nnvidia 1 1 nvidia_uvm, Live 0x0\n",
            "proc/driver/nvidia/version": f"NVRM version: NVIDIA UNIX x86_64 Kernel Module  {DRIVER}  Wed Jul 24 2024\n",
            "sys/module/nvidia/version": f"{DRIVER}\n",
            f"{gpu}/vendor": "0x10de\n",
            f"{gpu}/device": "0x2684\n",
            f"{gpu}/class": "0x030000\n",
            f"{gpu}/driver": Path("../../drivers/nvidia"),
            "sys/bus/pci/drivers/nvidia/bind": "",
            **{f"dev/{node}": "" for node in ("nvidia0", "nvidiactl", "nvidia-uvm", "nvidia-uvm-tools")},
            loader: native_file(Path(loader).name).read_bytes(),
            "lib/" + Path(LIBRARIES).name: Path("/" + LIBRARIES),
            f"{LIBRARIES}/libc.so.6": native_file("libc.so.6").read_bytes(),
            f"{LIBRARIES}/libcuda.so.{DRIVER}": Elf("libcuda.so.1"),
            f"{LIBRARIES}/libcuda.so.1": Path(f"libcuda.so.{DRIVER}"),
            f"{LIBRARIES}/libz.so.1": Elf("libz.so.1"),
            "opt/cuda-12.4/lib/libcudart.so.12": Elf("libcudart.so.12"),
        },
    )


def wheel(name: str, version: str, files: dict[str, Elf]) -> dict[str, str | Elf]:
    info = {"METADATA": f"Name: {name}\nVersion: {version}\n", "RECORD": "".join(f"{file},,\n" for file in files)}
    listed = {f"{name}-{version}.dist-info/{file}": text for file, text in info.items()}
    return {f"{PACKAGES}/{file}": content for file, content in (files | listed).items()}


def workstation(root: Path) -> None:
    """All is well in a terminal. The solver needs ~/.bashrc's LD_LIBRARY_PATH, and so fails from the desktop."""
    linux_with_a_gpu(root)
    parts = {"cuda_runtime": ("libcudart.so.12", "12.4.127"), "cublas": ("libcublas.so.12", "12.4.5.8")}
    linked = {
        "needs": [soname for soname, _ in parts.values()],
        "rpath": ":".join(["$ORIGIN", *(f"$ORIGIN/../../nvidia/{part}/lib" for part in parts)]),
    }
    for part, (soname, version) in parts.items():
        write(root, wheel(f"nvidia_{part}_cu12", version, {f"nvidia/{part}/lib/{soname}": Elf(soname)}))
    solver = Elf(main="return 0;", needs=["libz.so.1", "libcudart.so.12"], gpu_code=fatbin("sm_70 compute_70"))
    write(
        root,
        {
            "usr/bin/python3.11": Elf(main="return 0;", needs=["libz.so.1"]),
            "usr/lib/python3.11/os.py": "",
            "home/dev/venv/bin/python": Path("/usr/bin/python3.11"),
            "home/dev/venv/pyvenv.cfg": "home = /usr/bin\nversion = 3.11.9\n",
            **wheel("torch", "2.5.1+cu124", {}),
            f"{PACKAGES}/torch/__init__.py": "",
            f"{PACKAGES}/torch/version.py": "__version__ = '2.5.1+cu124'\ncuda = '12.4'\n",
            f"{PACKAGES}/torch/lib/libtorch_global_deps.so": Elf("libtorch_global_deps.so", **linked),
            f"{PACKAGES}/torch/lib/libtorch_cuda.so": Elf(
                "libtorch_cuda.so", gpu_code=fatbin("sm_70 sm_75 sm_80 sm_86 sm_90"), **linked
            ),
            f"{PACKAGES}/torch/_C.cpython-311-{NATIVE}-linux-gnu.so": Elf(
                needs=["libtorch_cuda.so"], rpath="$ORIGIN/lib"
            ),
            "opt/app/solver": solver,
            f"opt/{MARKUP}/run": Elf(main="return 0;", needs=[f"lib{MARKUP}.so"]),
        },
    )


def thousand_libraries(root: Path) -> None:
    """Ten libraries that need 99 each. The files are copies of one, which has no soname to tell them apart."""
    linux_with_a_gpu(root)
    leaf = Elf().content()
    for group in range(10):
        names = [f"libpart{group}{index:02}.so" for index in range(99)]
        write(root, {f"{LIBRARIES}/{name}": leaf for name in names})
        found = [f"-L{root / LIBRARIES}", *(f"-l:{name}" for name in names)]
        write(root, {f"{LIBRARIES}/libgroup{group}.so": Elf(f"libgroup{group}.so", options=found)})
    write(root, {"opt/app/large": Elf(main="return 0;", needs=[f"libgroup{group}.so" for group in range(10)])})


def mac(root: Path) -> None:
    """A program in /usr/bin, which loses DYLD_LIBRARY_PATH to SIP."""
    version = {"ProductName": "Mac OS X", "ProductVersion": "10.13.6", "ProductBuildVersion": "17G65"}
    write(
        root,
        {
            "System/Library/CoreServices/SystemVersion.plist": plistlib.dumps(version),
            ".cudiag/commands/csrutil_status": "System Integrity Protection status: enabled.\n",
            LIBSYSTEM[1:]: MachO(LIBSYSTEM),
            "bin/bash": MachO(kind="execute"),
            "usr/bin/tool": MachO(kind="execute", needs=["libcudart.10.1.dylib"]),
            "opt/cuda/lib/libcudart.10.1.dylib": MachO("libcudart.10.1.dylib"),
            "Users/dev/.bash_profile": "# CUDA\nexport DYLD_LIBRARY_PATH=/opt/cuda/lib\n",
        },
    )


if __name__ == "__main__":
    {each.__name__: each for each in (workstation, thousand_libraries, mac)}[sys.argv[1]](Path(sys.argv[2]))
