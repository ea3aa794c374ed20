"""A small healthy Linux machine for --root, with ways to break it while a daemon watches."""

import platform
import shutil
from pathlib import Path

from .binaries import Elf, native_file

APP = "/opt/app/bin/app"
KERNEL = "6.8.0-45-generic"
LIBRARIES = f"usr/lib/{platform.machine()}-linux-gnu"
LOADER = {"x86_64": "lib64/ld-linux-x86-64.so.2", "aarch64": "lib/ld-linux-aarch64.so.1"}


class Workstation:
    """An RTX 4090, CUDA 12.1, and a program that brings its own newer libnvJitLink."""

    def __init__(self, root: Path, driver: str = "550.107.02") -> None:
        self.root = root
        self.options = ["--root", str(root)]
        self.write("etc/os-release", 'NAME="Ubuntu"\nID=ubuntu\nVERSION_ID="24.04"\n')
        self.write("etc/passwd", "root:x:0:0::/root:/bin/bash\ndev:x:1000:1000::/home/dev:/bin/bash\n")
        self.write("home/dev/.profile", ". ~/.bashrc\n")
        self.repair()
        self._add_gpu(driver)
        self._add_programs()

    def write(self, path: str, text: str) -> Path:
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        return file

    def _add_gpu(self, driver: str) -> None:
        device = "sys/bus/pci/devices/0000:01:00.0"
        for name, value in {"vendor": "0x10de", "device": "0x2684", "class": "0x030000"}.items():
            self.write(f"{device}/{name}", value + "\n")
        self.write("sys/bus/pci/drivers/nvidia/bind", "")
        (self.root / device / "driver").symlink_to("../../drivers/nvidia")
        self.write("sys/module/nvidia/version", driver + "\n")
        self.write("proc/driver/nvidia/version", f"NVRM version: NVIDIA UNIX x86_64 Kernel Module  {driver}  Wed\n")
        self.write("proc/modules", "nvidia_uvm 1 0 - Live 0x0\nnvidia 1 1 nvidia_uvm, Live 0x0\n")
        self.write("proc/sys/kernel/osrelease", KERNEL + "\n")
        self.install_kernel(KERNEL, "updates/dkms/nvidia.ko:\n")
        self.write(f"lib/modules/{KERNEL}/updates/dkms/nvidia.ko", f"\0version={driver}\0license=NVIDIA\0")
        for node in "nvidia0", "nvidiactl", "nvidia-uvm":
            self.write(f"dev/{node}", "").chmod(0o666)
        Elf("libcuda.so.1").write(self.root / LIBRARIES / f"libcuda.so.{driver}")
        (self.root / LIBRARIES / "libcuda.so.1").symlink_to(f"libcuda.so.{driver}")

    def _add_programs(self) -> None:
        loader = self.root / LOADER[platform.machine()]
        loader.parent.mkdir(exist_ok=True)
        shutil.copy(native_file(loader.name), loader)
        shutil.copy(native_file("libc.so.6"), self.root / LIBRARIES)
        self.write("usr/local/cuda-12.1/version.json", '{"cuda": {"version": "12.1.1"}}')
        self.write("usr/local/cuda-12.1/bin/nvcc", "").chmod(0o755)
        (self.root / "usr/local/cuda").symlink_to("cuda-12.1")
        name = "libnvJitLink.so.12"
        Elf(name, exports=[f"old@{name}"]).write(self.root / "usr/local/cuda-12.1/lib64" / name)
        own = Elf(name, exports=[f"old@{name}", "newer@libnvJitLink.so.12.4"])
        self.own_library = own.write(self.root / "opt/app/lib" / name)
        Elf(main="return 0;", needs=[own, "libcuda.so.1"], calls=["newer"], runpath="/opt/app/lib").write(
            self.root / APP[1:]
        )

    def install_kernel(self, release: str, modules: str = "kernel/other.ko:\n") -> None:
        self.write(f"lib/modules/{release}/modules.dep", modules)
        self.write(f"boot/vmlinuz-{release}", "kernel")

    def shadow_library(self) -> None:
        self.write("home/dev/.bashrc", "alias l=ls\nexport LD_LIBRARY_PATH=/usr/local/cuda/lib64\n")

    def repair(self) -> None:
        self.write("home/dev/.bashrc", "alias l=ls\n")
