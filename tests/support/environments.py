"""Other virtual environments, for the tests that compare library versions or installs."""

import os
import subprocess
import sys
from pathlib import Path

SOURCE = Path(__file__).parents[2] / "src"


def uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *map(str, arguments)], check=True)


def empty_environment(folder):
    """The interpreter of a new environment."""
    uv("venv", "--python", sys.executable, folder)
    return folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def python_with(folder, *requirements):
    """An interpreter that has these packages and imports reread from this checkout."""
    interpreter = empty_environment(folder / f"venv{len(list(folder.glob('venv*')))}")
    uv("pip", "install", "--python", interpreter, *requirements)
    (packages,) = interpreter.parents[1].glob("**/site-packages")
    (packages / "reread.pth").write_text(str(SOURCE), encoding="utf-8")
    return interpreter
