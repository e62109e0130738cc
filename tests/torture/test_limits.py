"""docs/limits.md against the code."""

import re
from importlib import import_module
from pathlib import Path

import reread

PACKAGE = Path(reread.__file__).parent
PAGE = (Path(__file__).parents[2] / "docs" / "limits.md").read_text(encoding="utf-8")
ROW = re.compile(r"\| ([\d,e]+) ?(\w*)[ a-z]* \| `([\w.]+)` \|$", re.MULTILINE)
UNITS = {"KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30}
# Any other constant named MAX_ is a limit. These shorten what is shown, or tune how work is done.
NO_LIMITS = {
    *("cara.display", "cara.summary", "endpoint.run", "endpoint.session", "evidence.changes"),
    *("models.miss", "store.importing", "tables.screens", "tables.terminal"),
    *("models.upstream.MAX_QUOTED_CHARACTERS", "store.pack_file.MAX_OPEN_PACKS"),
    "store.entries.MAX_VALUE_BYTES",  # the limits on records and images, by kind
}


def test_each_stated_limit_is_the_one_in_force():
    rows = ROW.findall(PAGE)
    assert len(rows) == PAGE.count("` |\n")
    for number, unit, constant in rows:
        module, _, name = constant.rpartition(".")
        stated = float(number.replace(",", "")) * UNITS.get(unit, 1)
        assert getattr(import_module(f"reread.{module}"), name) == stated, constant


def test_each_limit_in_force_is_stated():
    in_force = set()
    for path in PACKAGE.rglob("*.py"):
        module = ".".join(path.relative_to(PACKAGE).with_suffix("").parts)
        names = re.findall(r"^MAX_\w+", path.read_text(encoding="utf-8"), re.MULTILINE)
        in_force |= {f"{module}.{name}" for name in names if module not in NO_LIMITS}
    assert in_force - NO_LIMITS - {constant for *_, constant in ROW.findall(PAGE)} == set()
