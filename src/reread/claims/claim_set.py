"""A claims set: tables that recompute a paper's numbers, and the figures stated for their cells."""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal, NamedTuple

from msgspec import field

from reread.claims.stated import parse_stated
from reread.errors import BadInput, mistakes_in
from reread.paths import exists, is_dir, matching
from reread.schema import Settings, not_one_of, read_toml
from reread.tables.plan import dotted, plan_cells
from reread.tables.spec import TableSpec

BUILT_IN = Path(__file__).with_name("sets")
MAX_ID_PARTS = 20

Origin = Literal["paper", "repository"]


class ClaimsFile(Settings, frozen=True, kw_only=True):
    """The four sections after `tables` are keyed by cell id, quoted or as dotted keys."""

    title: str = ""
    main: list[str] = field(default_factory=list)
    """The tables shown by default. Empty: all."""
    tables: dict[str, TableSpec] = field(default_factory=dict)
    paper: dict[str, Any] = field(default_factory=dict)
    repository: dict[str, Any] = field(default_factory=dict)
    """Figures that only the authors' own summary files state."""
    unchecked: dict[str, Any] = field(default_factory=dict)
    """Why no rows can bear on a claim."""
    causes: dict[str, Any] = field(default_factory=dict)
    """What is known of why a claim differs. Shown only if it does."""


class Stated(NamedTuple):
    figure: str
    origin: Origin


class ClaimSet(NamedTuple):
    path: Path
    title: str
    main: list[str]
    tables: dict[str, TableSpec]
    stated: dict[str, Stated]
    unchecked: dict[str, str]
    causes: dict[str, str]


def built_in_names() -> list[str]:
    return sorted(path.name for path in BUILT_IN.iterdir())


def load_claim_set(name_or_path: str) -> ClaimSet:
    """A built-in set, a TOML file, or a folder of them that is read as one."""
    path = BUILT_IN / name_or_path if name_or_path in built_in_names() else Path(name_or_path)
    if not exists(path):
        raise BadInput(f"no such file, and the set {not_one_of(name_or_path, built_in_names())}")
    files = matching(path, "*.toml") if is_dir(path) else [path]
    parts = [read_toml(file, ClaimsFile) for file in files]
    with mistakes_in(path):
        claims = _merged(path, parts)
        _check(claims)
    return claims


def _merged(path: Path, parts: list[ClaimsFile]) -> ClaimSet:
    def section(name: str) -> Iterator[tuple[str, str]]:
        return (entry for part in parts for entry in _flattened(getattr(part, name), name))

    origins: tuple[Origin, ...] = ("paper", "repository")
    stated = ((id_, Stated(text, origin)) for origin in origins for id_, text in section(origin))
    tables = _unique(entry for part in parts for entry in part.tables.items())
    return ClaimSet(
        path=path,
        title=next((part.title for part in parts if part.title), path.stem),
        main=[name for part in parts for name in part.main] or list(tables),
        tables=tables,
        stated=_unique(stated),
        unchecked=_unique(section("unchecked")),
        causes=_unique(section("causes")),
    )


def _unique(entries: Iterator[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in entries:
        if key in found:
            raise BadInput(f"{key!r} is given twice")
        found[key] = value
    return found


def _flattened(table: Mapping[str, Any], section: str, at: str = "") -> Iterator[tuple[str, str]]:
    for key, value in table.items():
        id_ = dotted(at, key)
        if id_.count(".") >= MAX_ID_PARTS:
            raise BadInput(f"{section}: an id has more than the limit of {MAX_ID_PARTS} parts")
        if isinstance(value, dict):
            yield from _flattened(value, section, id_)
        elif type(value) in (str, int):
            yield id_, str(value)
        else:
            raise BadInput(
                f'{section}.{id_}: write it as text, as in "0.50"; its last digit counts'
            )


def _check(claims: ClaimSet) -> None:
    if not claims.stated:
        raise BadInput('it states no figure; list them under [paper], as cell.id = "0.38"')
    for name in claims.main:
        if name not in claims.tables:
            raise BadInput(f"main: the table {not_one_of(name, claims.tables)}")
    cells = {cell.id for cell in plan_cells(claims.tables)}
    for id_, (figure, origin) in claims.stated.items():
        if id_ in claims.unchecked:
            continue
        if id_ not in cells:
            near = get_close_matches(id_, sorted(cells), n=8, cutoff=0)
            raise BadInput(f"{origin}: the cell {not_one_of(id_, near)}")
        with mistakes_in(f"{origin}.{id_}"):
            parse_stated(figure)
