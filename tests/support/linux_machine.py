"""A Linux workstation on which CUDA works, for a test to change."""

import subprocess

from .binaries import Elf, compiled, fatbin, native_file, section
from .machine import USER, Machine

LIBS = "/usr/lib/x86_64-linux-gnu"
HOME = f"/home/{USER}"
VENV = f"{HOME}/work/.venv"
PYTHON = f"{VENV}/bin/python"
SITE = f"{VENV}/lib/python3.12/site-packages"
ABI = "cpython-312-x86_64-linux-gnu.so"
KERNEL = "6.5.0-9-generic"
PCI_IDS = {"K80": "102d", "GTX 1080": "1b80", "T4": "1eb8", "A100": "20b2", "RTX 3090": "2204", "RTX 5090": "2b85"}
PROGRAM = Elf(main="return 0;")
# Stands in for Python: it opens its arguments as an import would, so that the real loader can judge a tree.
IMPORTER = Elf(main="while (*++argv) if (!dlopen(*argv, RTLD_NOW)) return puts(dlerror()); return 0;")
CUDNN_PARTS = ["ops", "cnn", "adv", "graph", "heuristic", "engines_precompiled", "engines_runtime_compiled"]
CPU_TORCH = {"torch/__init__.py": "", "torch/version.py": "__version__ = '2.2.0+cpu'\ncuda = None\n"}


def versioned(soname, *symbols, **options):
    return Elf(soname, exports=[f"{symbol}@{soname}" for symbol in symbols], **options)


def user_of(*libraries, **options):
    """A file that links the libraries and calls all that they export."""
    calls = [name.partition("@")[0] for library in libraries for name in library.exports]
    return Elf(needs=list(libraries), calls=calls, **options)


def runtime(major=12):
    return versioned("libcudart.so." + {11: "11.0"}.get(major, str(major)), "cudaFree")


def jit_link(minor):
    return versioned("libnvJitLink.so.12", *(f"link_12_{n}" for n in range(minor + 1)))


def cudnn_files():
    names = ["libcudnn.so.9", *(f"libcudnn_{part}.so.9" for part in CUDNN_PARTS)]
    return [Elf(name, runpath="$ORIGIN") for name in names]


class LinuxMachine(Machine):
    home = HOME
    startup_file = f"{HOME}/.bashrc"

    def __init__(self, root, gpus=("RTX 3090",), driver="560.35.03", flavour="proprietary", distribution="ubuntu"):
        super().__init__(root)
        self.flavour = flavour
        self._base_system(distribution)
        self.write("/proc/sys/kernel/osrelease", KERNEL + "\n")
        self.add_pci("00:02.0", "8086", "4680", "030000")
        self.add_kernel(KERNEL, driver)
        for index, name in enumerate(gpus):
            self.add_pci(f"1{index}:00.0", "10de", PCI_IDS[name], "030200", "nvidia" if driver else "")
            self.add_pci(f"1{index}:00.1", "10de", "1aef", "040300", "snd_hda_intel")
            if driver:
                uuid = f"GPU-{index}{index}aabbcc-0000-0000-0000-000000000000"
                self.write(f"/proc/driver/nvidia/gpus/0000:1{index}:00.0/information", f"GPU UUID: \t {uuid}\n")
        if driver:
            self.load_module(driver, len(gpus))
            self.add_driver_library(LIBS, driver)
            self.write(f"{LIBS}/libnvidia-ml.so.1", Elf("libnvidia-ml.so.1"))
        self.ldconfig()

    def _base_system(self, distribution):
        self.write("/etc/os-release", f'ID={distribution}\nPRETTY_NAME="{distribution.title()} Linux"\n')
        self.write("/etc/passwd", f"root:x:0:0::/root:/bin/sh\n{USER}:x:1500:1500::{HOME}:/bin/bash\n")
        self.write("/etc/group", f"{USER}:x:1500:\nrender:x:110:\n")
        self.write("/etc/ld.so.conf", f"include /etc/ld.so.conf.d/*.conf\n{LIBS}\n")
        self.write(f"{HOME}/.bash_profile", ". ~/.bashrc\n")
        self.write(self.startup_file, "")
        self.write("/etc/ld.so.conf.d/libc.conf", "/usr/local/lib\n")
        self.symlink("/lib", "usr/lib")
        for name in ("libc.so.6", "ld-linux-x86-64.so.2"):
            self.write(f"{LIBS}/{name}", native_file(name).read_bytes(), 0o755)
        self.symlink("/lib64", LIBS.lstrip("/"))
        self.write("/usr/bin/python3.12", IMPORTER)
        self.symlink("/usr/bin/python3", "python3.12")
        self.write("/usr/lib/python3.12/os.py")

    def add_pci(self, address, vendor, device, kind, driver=""):
        folder = f"/sys/bus/pci/devices/0000:{address}"
        for name, value in {"vendor": vendor, "device": device, "class": kind}.items():
            self.write(f"{folder}/{name}", f"0x{value}\n")
        if driver:
            self.symlink(f"{folder}/driver", f"../../drivers/{driver}")

    def add_kernel(self, release, driver="", file="updates/dkms/nvidia.ko"):
        folder = f"/usr/lib/modules/{release}"
        self.write(f"/boot/vmlinuz-{release}")
        decoys = ["kernel/drivers/video/nvidiafb.ko", "kernel/drivers/platform/nvidia-wmi-ec-backlight.ko"]
        for name in decoys:
            self.write(f"{folder}/{name}")
        self.write(f"{folder}/modules.dep", "".join(f"{name}:\n" for name in decoys + ([file] if driver else [])))
        if driver:
            licence = {"open": "Dual MIT/GPL", "proprietary": "NVIDIA"}[self.flavour]
            module = compiled(section(".modinfo", f"license={licence}\0version={driver}\0".encode()), "cc")
            self.write(f"{folder}/{file}", module.read_bytes() if file.endswith(".ko") else b"\x28\xb5\x2f\xfd")

    def load_module(self, version, gpus=1):
        name = {"open": "Open Kernel Module for x86_64", "proprietary": "x86_64 Kernel Module"}[self.flavour]
        self.write("/proc/driver/nvidia/version", f"NVRM version: NVIDIA UNIX {name}  {version}  Release Build\n")
        for node in ["ctl", "-uvm", *range(gpus)]:
            self.write(f"/dev/nvidia{node}", mode=0o666)

    def unload_module(self):
        self.delete("/proc/driver", "/dev/nvidia*", "/sys/bus/pci/devices/*.0/driver")

    def add_driver_library(self, folder, version):
        self.delete(f"{folder}/libcuda.so*")
        self.write(f"{folder}/libcuda.so.{version}", Elf("libcuda.so.1", exports=["cuInit"]))
        self.symlink(f"{folder}/libcuda.so.1", f"libcuda.so.{version}")

    def ldconfig(self):
        # Outside a namespace, ldconfig -r needs no rights: it resolves the paths itself.
        subprocess.run(["/sbin/ldconfig", "-X", "-r", self.root], check=True, capture_output=True)

    def become_container(self, marker="/.dockerenv"):
        self.write(marker)
        self.delete("/boot", "/usr/lib/modules")

    def become_wsl(self):
        self.delete("/sys", "/proc/driver", "/dev", "/usr/lib/modules", f"{LIBS}/libcuda*")
        self.write("/proc/sys/kernel/osrelease", "6.6.87.2-microsoft-standard-WSL2\n")
        self.write("/usr/lib/wsl/lib/libcuda.so.1", Elf("libcuda.so.1", exports=["cuInit"]))
        self.write("/etc/ld.so.conf.d/ld.wsl.conf", "/usr/lib/wsl/lib\n")
        self.ldconfig()

    def add_toolkit(self, version="12.6", cached=True, newest_gcc=13):
        root = f"/usr/local/cuda-{version}"
        major, minor = (int(part) for part in version.split("."))
        self.write(f"{root}/include/cuda.h", f"#define CUDA_VERSION {major * 1000 + minor * 10}\n")
        guard = f"#if __GNUC__ > {newest_gcc}\n#error -- unsupported GNU version!\n#endif\n"
        self.write(f"{root}/include/crt/host_config.h", guard)
        self.write(f"{root}/bin/nvcc", PROGRAM)
        self.write(f"{root}/lib64/{runtime(major).soname}", runtime(major))
        self.write(f"{root}/lib64/libnvJitLink.so.12", jit_link(minor))
        self.write(f"{root}/lib64/stubs/libcuda.so", Elf("libcuda.so.1", exports=["cuInit"], libc=False))
        self.symlink("/usr/local/cuda", f"cuda-{version}")
        if cached:
            self.write(f"/etc/ld.so.conf.d/cuda-{major}.conf", f"{root}/lib64\n")
            self.ldconfig()
        return root

    def add_gcc(self, default, *others):
        for major in (default, *others):
            self.write(f"/usr/bin/gcc-{major}", PROGRAM)
            self.write(f"/usr/bin/g++-{major}", PROGRAM)
        self.symlink("/usr/bin/gcc", f"gcc-{default}")

    def add_program(self, *libraries, targets=("sm_80",), ptx="8.0", path="/opt/sim/bin/sim", **options):
        code = fatbin(*targets, ptx=ptx)
        return self.write(path, user_of(*(libraries or [runtime()]), main="return 0;", gpu_code=code, **options))

    def add_package(self, name, version, files, requires=()):
        self.write(f"{VENV}/pyvenv.cfg", "home = /usr/bin\ninclude-system-site-packages = false\nversion = 3.12.3\n")
        self.symlink(PYTHON, "/usr/bin/python3")
        self.install(SITE, name, version, files, requires)

    def add_wheel(self, component, version, *libraries, major=12):
        files = {f"nvidia/{component}/lib/{library.soname}": library for library in libraries}
        self.add_package(f"nvidia-{component}-cu{major}", version, files)

    def add_torch(self, version="2.6.0", cuda="12.6", targets="sm_50 sm_60 sm_70 sm_75 sm_80 sm_90", requires=()):
        """A wheel and NVIDIA's wheels beside it; without `cuda`, the CPU build. Returns its extension module."""
        parts = [Elf("libc10.so", exports=["c10_of_2_6"])]
        rpath = ":".join(
            ["$ORIGIN", *(f"$ORIGIN/../../nvidia/{name}/lib" for name in ("cuda_runtime", "cusparse", "cudnn", "nccl"))]
        )
        if cuda:
            sparse = user_of(jit_link(6), soname="libcusparse.so.12", runpath="$ORIGIN/../../nvjitlink/lib")
            nccl = Elf("libnccl.so.2", exports=["ncclCommRegister"])
            self.add_wheel("cuda_runtime", f"{cuda}.77", runtime(int(cuda[:2])))
            self.add_wheel("nvjitlink", "12.6.85", jit_link(6))
            self.add_wheel("cusparse", "12.5.4.2", sparse)
            self.add_wheel("cudnn", "9.13.0.50" if cuda >= "13" else "9.10.2.21", *cudnn_files(), major=int(cuda[:2]))
            self.add_wheel("nccl", "2.21.5", nccl)
            links = [runtime(int(cuda[:2])), Elf(sparse.soname), Elf("libcudnn.so.9"), nccl]
            parts.append(user_of(*links, soname="libtorch_cuda.so", rpath=rpath, gpu_code=fatbin(*[targets] * 3)))
        full = version + "+" + (f"cu{cuda.replace('.', '')}" if cuda else "cpu")
        build = f"__all__ = ['__version__', 'cuda', 'hip']\n__version__ = '{full}'\ncuda: Optional[str] = {cuda or None!r}\n"
        files = {
            "torch/__init__.py": "",
            "torch/version.py": build,
            f"torch/_C.{ABI}": user_of(*parts, runpath="$ORIGIN/lib"),
        }
        self.add_package("torch", full, files | {f"torch/lib/{part.soname}": part for part in parts}, requires)
        return f"{SITE}/torch/_C.{ABI}"
