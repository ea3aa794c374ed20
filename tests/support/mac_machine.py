"""A Mac on which CUDA works, for a test to change. It follows published reports, not a real Mac."""

import plistlib

from .binaries import LIBSYSTEM, MachO, fatbin
from .machine import USER, Machine

HOME = f"/Users/{USER}"
FARM = "/usr/local/cuda/lib"
FRAMEWORK = "/Library/Frameworks/CUDA.framework/Versions/A"
PCI_IDS = {"GeForce GT 750M": "0fe9", "GeForce GTX 1070": "1b81"}


class MacMachine(Machine):
    home = HOME
    startup_file = f"{HOME}/.bash_profile"

    def __init__(self, root, version="10.13.6", build="17G65", gpu="GeForce GTX 1070", sip=True, arch="x86_64"):
        super().__init__(root)
        self.arch = arch
        self.plist(
            "/System/Library/CoreServices/SystemVersion.plist", ProductVersion=version, ProductBuildVersion=build
        )
        if version.startswith("10."):
            self.write(LIBSYSTEM, MachO(LIBSYSTEM))
        for tool in ("/bin/sh", "/bin/bash", "/usr/bin/env"):
            self.add_tool(tool)
        self.write(self.startup_file, "export PATH=/usr/local/bin:/usr/bin:/bin\n")
        self.answer("uname -m", arch + "\n")
        self.answer("csrutil status", f"System Integrity Protection status: {'enabled' if sip else 'disabled'}.\n")
        displays = "      Chipset Model: Intel Iris Pro\n      Vendor: Intel\n"
        if gpu:
            displays += (
                f"      Chipset Model: NVIDIA {gpu}\n      Vendor: NVIDIA (0x10de)\n      Device ID: 0x{PCI_IDS[gpu]}\n"
            )
        self.answer("system_profiler SPDisplaysDataType", displays)

    def plist(self, path, form=plistlib.FMT_XML, **content):
        self.write(path, plistlib.dumps(content, fmt=form))

    def add_tool(self, path, arch=""):
        return self.write(path, MachO(kind="execute", arch=arch or self.arch))

    def add_web_driver(self, version="387.10.10.10.40.105", build="17G65"):
        self.plist(
            "/Library/Extensions/NVDAStartupWeb.kext/Contents/Info.plist",
            CFBundleGetInfoString=f"NVDAStartupWeb {version}",
            IOKitPersonalities={"NVDAStartup": {"NVDARequiredOS": build}},
        )
        self.answer("nvram nvda_drv", "nvda_drv\t1\n")

    def add_cuda_driver(self, version="396.148", gpu_driver="387.10.10.10"):
        self.delete(f"{FRAMEWORK}/Libraries")
        self.plist(f"{FRAMEWORK}/Resources/Info.plist", plistlib.FMT_BINARY, CFBundleVersion=version)
        self.write(f"{FRAMEWORK}/Libraries/libcuda_{gpu_driver}_mercury.dylib")
        self.write(f"{FARM}/libcuda.dylib", MachO(f"{FARM}/libcuda.dylib"))

    def add_toolkit(self, version="9.2.148", cudnn="7.1.4"):
        short = version.rpartition(".")[0]
        root = f"/Developer/NVIDIA/CUDA-{short}"
        self.write(f"{root}/version.txt", f"CUDA Version {version}\n")
        self.add_tool(f"{root}/bin/nvcc")
        numbers = zip(("MAJOR", "MINOR", "PATCHLEVEL"), cudnn.split("."))
        self.write(f"{root}/include/cudnn.h", "".join(f"#define CUDNN_{name} {number}\n" for name, number in numbers))
        libraries = {f"lib{stem}.{short}.dylib": version for stem in ("cudart", "cublas", "cufft", "curand")}
        for name, release in (libraries | {f"libcudnn.{cudnn[0]}.dylib": cudnn}).items():
            self.symlink(f"{FARM}/{name}", self.write(f"{root}/lib/{name}", MachO(f"@rpath/{name}", version=release)))
        for folder in ("bin", "include"):
            self.symlink(f"/usr/local/cuda/{folder}", f"{root}/{folder}")
        return root

    def add_cuda(self):
        self.add_web_driver()
        self.add_cuda_driver()
        self.add_toolkit()
        return self

    def add_xcode(self, version, app="Xcode", selected=True):
        contents = f"/Applications/{app}.app/Contents"
        self.plist(f"{contents}/version.plist", CFBundleShortVersionString=version)
        self.add_tool(f"{contents}/Developer/Toolchains/XcodeDefault.xctoolchain/usr/bin/clang")
        if selected:
            self.symlink("/var/db/xcode_select_link", f"{contents}/Developer")

    def add_python(self, prefix=f"{HOME}/miniconda3", arch=""):
        """Returns the interpreter and its site-packages."""
        self.write(f"{prefix}/lib/python3.6/os.py")
        return self.add_tool(f"{prefix}/bin/python", arch), f"{prefix}/lib/python3.6/site-packages"

    def add_tensorflow(self, site, version="1.8.0", cuda="9.2", targets="sm_30 sm_61"):
        module = MachO(kind="bundle", needs=[f"@rpath/libcudart.{cuda}.dylib"], gpu_code=fatbin(targets))
        files = {"tensorflow/__init__.py": "", "tensorflow/python/_pywrap_tensorflow_internal.so": module}
        self.install(site, "tensorflow-gpu", version, files)
