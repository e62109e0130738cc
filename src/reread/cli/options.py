"""Options that several commands share."""

import click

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
