"""The files of a public release, made afresh from what the allow-list lets through."""

from collections.abc import Collection
from typing import Any, NamedTuple

from reread.errors import BadInput
from reread.release import cells
from reread.release.columns import Column, allowed_columns, check_bands, check_groups
from reread.release.description import DESCRIPTION, Public, rows_path, tables_path
from reread.release.known import Known
from reread.release.ledger import Choices, Recipe
from reread.release.material import CASE, PATIENT, ROWS, Material, Row, Sources, rows_of
from reread.release.package import FROM_TEXT, Resource, as_text, described, package_files
from reread.release.readme import public_readme
from reread.study.lock import Locked
from reread.study.tabulate import TABLE_FILES, cells_by_id, locked_definitions, published_tables
from reread.tables.formats import render
from reread.tables.result import Table
from reread.tables.spec import Rate, TableSpec, quoted

ATTRIBUTES = b"# These files are checksummed, so git must not convert their line ends.\n* -text\n"


class PublicFiles(NamedTuple):
    files: dict[str, bytes]
    description: Public


def public_files(material: Material, recipe: Recipe) -> PublicFiles:
    description, rows, tables = _allowed(material, recipe)
    return PublicFiles(_files(description, rows, tables), description)


def publishable_tables(locked: Locked) -> list[Table]:
    """A study's tables, with only the cells that a public release of it would hold."""
    material = Material(
        locked.name, "", rows_of(locked), locked_definitions(locked), Known(), locked
    )
    return _allowed(material, Recipe.fresh(material.digest, Choices()))[2]


def _allowed(material: Material, recipe: Recipe) -> tuple[Public, Sources, list[Table]]:
    choices, origin = recipe.choices, material.origin
    columns = {
        name: _columns(rows, recipe, isinstance(origin, Locked))
        for name, rows in material.sources.items()
    }
    if choices.patients and not any(_of_role(own, [PATIENT]) for own in columns.values()):
        raise BadInput("--patient: these rows name no patients")
    check_groups(material.sources, choices.columns, choices.patients)
    check_bands([] if choices.tables_only else material.bands)
    roles = [CASE, "flag", "attribute", *([PATIENT] if choices.patients else [])]
    shown = {name: _of_role(own, roles) for name, own in columns.items()}
    grouped = {name: _rows(material.sources[name], own, recipe) for name, own in columns.items()}
    released = _narrowed(grouped, shown)
    scored = _narrowed(grouped, {n: _of_role(c, [*roles, "score"]) for n, c in columns.items()})

    definitions = material.definitions or _rates(grouped[ROWS], shown[ROWS])
    if isinstance(origin, Locked):
        true = published_tables(origin)
    else:
        sources = material.sources if material.definitions else grouped
        true = cells.computed(definitions, sources, strict=True)
    tables = cells.publishable(definitions, true, released, scored, grouped)
    description = Public(
        title=material.title,
        label=recipe.label,
        commitment=recipe.commitment,
        patients=choices.patients and not choices.tables_only,
        rows={} if choices.tables_only else shown,
        definitions=definitions,
        cells_withheld=sorted(cells_by_id(true).keys() - cells_by_id(tables).keys()),
    )
    return description, released, tables


def check_tables(release: Public, rows: Sources, tables: list[Table]) -> cells.Comparison:
    if not release.rows:
        return cells.Comparison(
            0, {}, {f"cells that {cells.NEEDS_ROWS}": list(cells_by_id(tables))}
        )
    return cells.compare(tables, cells.computed(release.definitions, rows), release.patients)


def _files(release: Public, rows: Sources, tables: list[Table]) -> dict[str, bytes]:
    resources = [
        Resource(name, rows_path(name), described(columns), rows[name])
        for name, columns in release.rows.items()
    ]
    return {
        **package_files(release.label, release.title, resources),
        **{tables_path(file): render(tables, form).encode() for form, file in TABLE_FILES.items()},
        DESCRIPTION: release.encoded(),
        "README.md": public_readme(release, check_tables(release, rows, tables)),
        ".gitattributes": ATTRIBUTES,
    }


def _columns(rows: list[Row], recipe: Recipe, of_study: bool) -> list[Column]:
    keys = [Column(CASE, "case", "string")]
    if any(PATIENT in row for row in rows):
        keys.append(Column(PATIENT, "patient", "string"))
    return keys + allowed_columns(rows, recipe.choices.columns, recipe.choices.without, of_study)


def _of_role(columns: list[Column], roles: Collection[str]) -> list[Column]:
    return [column for column in columns if column.role in roles]


def _rows(rows: list[Row], columns: list[Column], recipe: Recipe) -> list[Row]:
    def value(row: Row, column: Column) -> Any:
        given = row.get(column.name)
        if given is None:
            return None
        if column.role in (CASE, PATIENT):
            return recipe.pseudonym(column.role, given)
        if column.role == "flag":
            return bool(given) if column.type == "boolean" else int(given)
        return FROM_TEXT[column.type](as_text(given))

    return [{column.name: value(row, column) for column in columns} for row in rows]


def _narrowed(sources: Sources, columns: dict[str, list[Column]]) -> Sources:
    """Sorted by all that remains, so that even the rows of one case keep nothing of their order."""
    return {
        name: sorted(
            ({column.name: row[column.name] for column in columns[name]} for row in rows),
            key=lambda row: list(map(as_text, row.values())),
        )
        for name, rows in sources.items()
    }


def _rates(rows: list[Row], columns: list[Column]) -> dict[str, TableSpec]:
    """The table of a rows file that brings none."""
    flags = [column.name for column in _of_role(columns, ["flag"])]
    if not flags:
        raise BadInput(
            "the rows hold no outcome flag: no column of only 0 and 1, or true and false. "
            "Remove any row of totals."
        )
    repeated = PATIENT not in rows[0] and len({row[CASE] for row in rows}) < len(rows)
    table = TableSpec(
        title="Outcome flags",
        source=ROWS,
        rows={name: {"flag": quoted(name)} for name in flags},
        columns={"rate": Rate(of="{flag}")},
        cluster=quoted(CASE) if repeated else None,
    )
    return {"flags": table}
