from pathlib import Path

import click

from reread.cli import options
from reread.cli.output import remark, say, say_json
lazy from reread.cli.opening import open_archive
lazy from reread.evidence.query import columns_by_table, result_lines, run_query
lazy from reread.evidence.records import Records
lazy from reread.phrases import counted
lazy from reread.tables.formats import csv_text
lazy from reread.tables.sandbox import Result


@click.command("sql", short_help="Query calls, steps and rows.")
@click.argument("query", required=False)
@click.option(
    "--study",
    "studies",
    multiple=True,
    shell_complete=options.complete_study,
    help="Read only this study, and the calls that it used.",
)
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV that is safe in a spreadsheet.")
@options.show_gated
@options.as_json
@click.pass_obj
def command(
    root: Path,
    query: str | None,
    studies: tuple[str, ...],
    as_csv: bool,
    show_gated: bool,
    as_json: bool,
) -> None:
    """Run one SELECT, in DuckDB's dialect, over the archive. It can reach no file or network.

    The tables are calls, steps, cases, cells, and each arm's rows, as ARM or "STUDY/ARM". With no
    QUERY, it lists them and their columns.

    \b
      reread sql "SELECT step, text FROM steps JOIN calls USING (key, reply) LIMIT 5"
    """
    if as_csv and as_json:
        raise click.UsageError("choose one of --csv and --json")
    records = Records(open_archive(root), studies, show_gated)
    if records.withholds:
        remark("Gated studies and calls are left out; --show-gated includes them.")
    if query is None:
        tables = columns_by_table(records).items()
        result = Result(["table", "columns"], [[name, " ".join(it)] for name, it in tables])
    else:
        result = run_query(records, query)
    if as_json:
        say_json([dict(zip(result.columns, row, strict=True)) for row in result.rows])
    elif as_csv:
        rows = ([str(it) if isinstance(it, list | dict) else it for it in r] for r in result.rows)
        say(csv_text([result.columns, *rows]).removesuffix("\n"))
    else:
        say("\n".join([*result_lines(result), counted(len(result.rows), "row")]))
