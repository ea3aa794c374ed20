"""Which Python runs a target, and whether it can."""

import json
import subprocess
import sys

import pytest

from support.linux_machine import CPU_TORCH, HOME, IMPORTER, PYTHON, VENV, LinuxMachine
from support.program import cudiag, cudiag_json

BARE = "/opt/own/bin/python3.12"


@pytest.fixture
def box(tmp_path):
    box = LinuxMachine(tmp_path)
    for prefix in ("/opt/own", "/opt/other"):
        box.write(f"{prefix}/bin/python3.12", IMPORTER)
        box.write(f"{prefix}/lib/python3.12/os.py")
    return box


def test_pythonhome_takes_the_place_of_the_base(box):
    box.install("/opt/other/lib/python3.12/site-packages", "torch", "2.2.0", CPU_TORCH)
    box.check(BARE).is_quiet()
    box.check(BARE, "--env", "PYTHONHOME=/opt/other").blames("cpu-only-build")


def test_a_pythonhome_of_another_version(box):
    box.write("/opt/old/lib/python3.8/os.py")
    box.export("PYTHONHOME=/opt/old")
    box.check(BARE).blames("pythonhome-wrong", "/opt/old", ".bashrc", verified=True)
    box.write("/opt/old/lib/python312.zip")
    box.check(BARE).is_quiet()


@pytest.mark.parametrize("home", [sys.base_prefix, "/nowhere"])
def test_the_real_python_agrees_about_pythonhome(home):
    starts = subprocess.run([sys.executable, "-c", ""], env={"PYTHONHOME": home}, capture_output=True).returncode == 0
    findings = cudiag_json("check", sys.executable, "--env", f"PYTHONHOME={home}")["findings"]
    assert starts == ("pythonhome-wrong" not in [finding["code"] for finding in findings]) == (home != "/nowhere")


def test_a_script_that_the_wrong_python_runs(box):
    box.add_torch()
    script = box.write("/srv/train.py", f"#!{BARE}\nimport os\nfrom torch import nn\n")
    box.check(script).warns("framework-not-installed", "torch", BARE, fix=f"{PYTHON} /srv/train.py")
    box.check(box.write("/srv/right.py", f"#!{PYTHON}\nimport torch\n")).is_quiet()


def test_an_editable_install_may_have_nothing_but_metadata(box):
    box.install("/opt/own/lib/python3.12/site-packages", "torch", "2.9.0a0", {})
    box.check(box.write("/srv/a.py", f"#!{BARE}\nimport torch\n")).is_quiet()


def test_a_notebook_with_the_wrong_kernel(box):
    box.add_torch()
    box.write(f"{HOME}/.local/share/jupyter/kernels/bare/kernel.json", json.dumps({"argv": [BARE]}))
    cells = [{"cell_type": "code", "source": ["import os"]}, {"cell_type": "code", "source": ["import torch"]}]
    notebook = box.write("/srv/a.ipynb", json.dumps({"cells": cells, "metadata": {"kernelspec": {"name": "bare"}}}))
    box.check(notebook).warns("framework-not-installed", fix=f"kernel of {PYTHON}")


@pytest.mark.parametrize(
    "source",
    [
        "try:\n    import torch\nexcept ImportError:\n    pass",
        '"""Use it so:\nimport torch\n"""',
        "import sys\nsys.path.append('/srv/vendor')\nimport torch",
        "import os\nos.system('pip install torch')\nimport torch",
    ],
)
def test_an_import_that_may_not_be_needed_or_may_yet_be_found(box, source):
    box.check(box.write("/srv/a.py", f"#!{BARE}\n{source}\n")).is_quiet()


@pytest.mark.parametrize(
    "settings, sees_user_site",
    [
        ("", True),
        ("Include-System-Site-Packages = False\n", False),
        ("include-system-site-packages = false\ninclude-system-site-packages = true\n", True),
    ],
)
def test_pyvenv_cfg_is_read_as_python_reads_it(box, settings, sees_user_site):
    box.add_torch()
    box.install(f"{HOME}/.local/lib/python3.12/site-packages", "nvidia-user", "1.0", {})
    box.write(f"{VENV}/pyvenv.cfg", "home = /usr/bin\nversion = 3.12.3\n" + settings)
    assert ("nvidia-user" in json.dumps(box.check(VENV).report)) == sees_user_site


def test_a_comment_in_python_version_selects_nothing(box):
    for version in ("3.11.9", "3.12.1"):
        box.write(f"{HOME}/.pyenv/versions/{version}/bin/python", IMPORTER)
    shim = box.write(f"{HOME}/.pyenv/shims/python", "#!/bin/sh\n", 0o755)
    box.write("/srv/.python-version", "# was 3.11.9\n3.12.1\n")
    (target,) = box.check(box.write("/srv/a.py", f"#!{shim}\n")).report["facts"]["targets"]
    assert target["python"]["interpreter"].endswith("3.12.1/bin/python")


def test_a_broken_kernel_json_is_named(box):
    kernel = box.write(f"{HOME}/.local/share/jupyter/kernels/python3/kernel.json", '{"argv": ["python"],}')
    done = box.run(box.write("/a.ipynb", '{"metadata": {"kernelspec": {"name": "python3"}}}'))
    assert done.returncode == 2 and kernel in done.stderr


def test_windows_line_endings_are_named_and_the_fix_works(tmp_path):
    script = tmp_path / "run it"
    script.write_bytes(b"#!/bin/sh\r\nexec /bin/true\r\n")
    script.chmod(0o755)
    done = cudiag("check", script)
    assert done.returncode == 2 and "Windows line endings" in done.stderr
    subprocess.run(done.stderr.split("Convert it: ")[1], shell=True, check=True)
    assert subprocess.run([script]).returncode == 0 and cudiag("check", script).returncode != 2
