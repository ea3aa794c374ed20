"""Stand-ins for libcuda and NVML, compiled when a test asks. Put their folder on LD_LIBRARY_PATH.

As a program, `python3 -m support.drivers FOLDER` writes a healthy machine with two GPUs there.
"""

import os
import subprocess
import sys
from pathlib import Path

import pytest

SOURCES = Path(__file__).parent / "stand_ins"
TOOLKIT = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))

needs_toolkit = pytest.mark.skipif(
    sys.platform != "linux" or not (TOOLKIT / "include/cuda.h").exists(),
    reason=f"needs Linux and the CUDA Toolkit in {TOOLKIT}; CUDA_HOME names another",
)

CUDA_8 = {"version": 8000, "major": 6, "minor": 1, "name": "GeForce GTX 1080 Ti"}


def c_literal(value: str | int) -> str:
    return (
        '"' + "".join(f"\\{byte:03o}" for byte in value.encode()) + '"' if isinstance(value, str) else str(int(value))
    )


def compile_stand_in(folder: Path, name: str, settings: dict[str, str | int]) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    library = folder / f"{name}.so.1"
    defines = [f"-D{key.upper()}={c_literal(value)}" for key, value in settings.items()]
    options = ["-shared", "-fPIC", f"-Wl,-soname,{library.name}", f"-I{TOOLKIT}/include"]
    subprocess.run(["cc", *options, *defines, SOURCES / f"{name}.c", "-o", library], check=True)
    return library


def stand_in_driver(folder: Path, **settings: str | int) -> Path:
    """A healthy RTX 4090 under CUDA 12.4, but for the settings: gpus, version, major and minor, name, noisy, wrong_sums,
    dropped_attribute; hang_in, crash_in or exit_in, which name a call or "dlopen"; and fail_in with fail_with."""
    return compile_stand_in(folder, "libcuda", settings)


def stand_in_nvml(folder: Path, **settings: str | int) -> Path:
    """Driver 550.90.07. Settings: gpus, holders, free_bytes, compute_mode, mig_instances, lost_gpu, full_gpu,
    pending_remap, no_pci, old, and the ways to misbehave that the driver has."""
    return compile_stand_in(folder, "libnvidia-ml", settings)


if __name__ == "__main__":
    stand_in_driver(Path(sys.argv[1]), gpus=2)
    stand_in_nvml(Path(sys.argv[1]), gpus=2, holders=1, free_bytes=15 << 30)
