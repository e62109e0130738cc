"""Options that several commands share."""

from pathlib import Path

import click

lazy from reread.study.layout import study_names

as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")

access = click.option(
    "--gated/--public",
    "gated",
    default=None,
    help="Whether this data is restricted, and so kept under gated/. There is no default, "
    "unless the archive was made with `init --public`.",
)

attest = click.option(
    "--attest-no-retention",
    "attested",
    is_flag=True,
    help="Attest that the model endpoint keeps nothing, trains on nothing and shows nothing to "
    "people. Needed for live calls with gated data, and recorded in the lock.",
)

show_gated = click.option(
    "--show-gated", is_flag=True, help="Include gated ids and text in the output."
)

data = click.option(
    "--data",
    multiple=True,
    metavar="[COHORT=]PATH",
    help="Where a cohort's data is, or a folder that holds every cohort's `path`. Never recorded.",
)

scheduler = click.option(
    "--scheduler", metavar="ADDRESS", help="Spread the work over this dask.distributed cluster."
)

attest_cluster = click.option(
    "--attest-cluster",
    "cluster_attested",
    is_flag=True,
    help="Attest that only people who may see the gated data can reach the cluster.",
)


def complete_study(ctx: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
    names = study_names(Path(ctx.find_root().params.get("root") or "."))
    return [name for name in names if name.startswith(typed)]


study = click.argument("study", shell_complete=complete_study)
studies = click.argument("studies", nargs=-1, metavar="[STUDY]...", shell_complete=complete_study)
