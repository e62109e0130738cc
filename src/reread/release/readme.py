"""The README of a release."""

from reread.release.cells import Comparison
from reread.release.columns import SMALLEST_GROUP
from reread.release.description import Credentialed, Public, original_path
from reread.tables.formats import markdown_text

_PUBLIC = """\
# {title}: public release {label}

Results from restricted data, built by reread from an allow-list.

| Path | Holds |
|---|---|
{rows}| `data/tables/` | The tables, as Markdown, CSV, LaTeX and JSON |
| `data/columns.csv`, `datapackage.json` | What each column means |
| `data/release.json` | The tables' definitions, and a commitment to the gated material |

## Checking it

    reread -C . verify     # the bytes; or: sha256sum -c manifest-sha256.txt
    reread -C . tables     # the numbers follow from the rows

{checked}

Replay is unavailable: the model calls are gated. A holder of the credentialed release can replay
them and rebuild this release byte for byte. Its README must list {label}.

## What is left out

Text, ids, paths, times, token counts, sizes, digests of images and requests, the order of the
cases, and how they were selected. {columns}{withheld}

Pseudonyms stop outsiders only. Whoever has the data and the model can run the cases again and match
patterns of outcomes.
"""

_ROWS = "| `data/rows/` | Outcome flags for each case, sorted by keyed pseudonym |\n"

_CREDENTIALED = """\
# {title}: credentialed release

**This holds restricted data and the secrets that undo the public pseudonyms.** Share it only under
the agreement of the source data. Its file names follow PhysioNet's rules. A PhysioNet project whose
name uses "MIMIC" should also include "Ext".

| Path | Holds |
|---|---|
{material}
| `data/archive/gated/releases/` | The secret and the choices behind each public release |
| `data/links.csv` | Each case's id beside its pseudonym |
| `data/columns.csv`, `datapackage.json` | What each column means |

## Checking it

{commands}
    reread -C . release --audience public --rebuild LABEL --out ../public

The last command rebuilds a public release, and fails unless the bytes are those first built.
Labels: {labels}.
"""

_STUDY_COMMANDS = """\
    reread -C . verify --data COHORT=PATH     # the bytes, and your own copy of the data
    reread -C . replay --data COHORT=PATH     # the rows follow from the recorded calls
    reread -C . tables"""


def public_readme(release: Public, comparison: Comparison) -> bytes:
    roles = {column.role for columns in release.rows.values() for column in columns}
    lines = [f"- Cells that follow from the rows: {comparison.matched:,}."]
    lines += [f"- Unchecked: {why} ({len(ids):,})." for why, ids in comparison.unchecked.items()]
    columns = (
        "Patients are grouped, by pseudonym."
        if release.patients
        else "So is the grouping by patient."
    )
    if "attribute" in roles:
        columns += f" The named columns, together, leave no group under {SMALLEST_GROUP} patients."
    withheld = len(release.cells_withheld)
    return _PUBLIC.format(
        title=markdown_text(release.title),
        label=release.label,
        rows=_ROWS if release.rows else "",
        checked="\n".join(lines),
        columns=columns,
        withheld=f" Cells left out for reading a withheld column: {withheld:,}."
        if withheld
        else "",
    ).encode()


def credentialed_readme(release: Credentialed) -> bytes:
    if release.rows_file:
        material = f"| `{original_path(release.rows_file)}` | The rows, as they were given |"
    else:
        material = "| `data/archive/` | The study: its cases, calls, lock, rows and tables |"
    return _CREDENTIALED.format(
        title=markdown_text(release.title),
        material=material,
        commands="    reread -C . verify" if release.rows_file else _STUDY_COMMANDS,
        labels=", ".join(release.labels),
    ).encode()
