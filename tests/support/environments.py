"""Other virtual environments, for the tests that compare library versions or installs."""

import os
import subprocess
import sys
from pathlib import Path

SOURCE = Path(__file__).parents[2] / "src"


def uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *map(str, arguments)], check=True)


def empty_environment(folder, python=None):
    """The interpreter of a new environment; `python` is a version such as "3.13"."""
    uv("venv", "--no-python-downloads", "--python", find_python(python), folder)
    return folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def python_with(folder, *requirements, python=None):
    """An interpreter that has these packages and imports reread from this checkout."""
    interpreter = empty_environment(folder / f"venv{len(list(folder.glob('venv*')))}", python)
    uv("pip", "install", "--python", interpreter, *requirements)
    (packages,) = interpreter.parents[1].glob("**/site-packages")
    (packages / "reread.pth").write_text(str(SOURCE), encoding="utf-8")
    return interpreter


def find_python(version):
    if version is None:
        return sys.executable
    # pyenv's shims run only the selected version, so look among the installed ones first.
    installed = Path(sys.base_prefix).parent.glob(f"{version}.*/bin/python")
    return next(installed, version)
