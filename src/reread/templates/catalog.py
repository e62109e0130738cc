"""Turns a template's folder into the files of its studies."""

import re
from pathlib import Path

from reread.errors import BadInput
from reread.paths import is_file, matching
from reread.schema import not_one_of

_FOLDER = Path(__file__).parent
_INCLUDE = re.compile(r"^# include (\S+)\n", re.MULTILINE)


def template_names() -> list[str]:
    return sorted({study.parent.name for study in matching(_FOLDER, "*/*.toml")})


def template_files(name: str) -> dict[str, bytes]:
    """By path within an archive. Each `<study>.toml` gets a copy of the other files beside it."""
    if name not in template_names():
        raise BadInput(f"the template {not_one_of(name, template_names())}")
    folder = _FOLDER / name
    others = [path for path in folder.iterdir() if is_file(path) and path.suffix != ".toml"]
    files = {}
    for study in matching(folder, "*.toml"):
        files[f"replay/{study.stem}/study.toml"] = _expanded(study, folder).encode()
        files |= {f"replay/{study.stem}/{path.name}": path.read_bytes() for path in others}
    return files


def _expanded(path: Path, folder: Path) -> str:
    """Studies share parts here, but each file that a user gets must hold all its own wording."""
    text = path.read_text(encoding="utf-8")
    return _INCLUDE.sub(lambda line: _expanded(folder / line[1], folder), text)
