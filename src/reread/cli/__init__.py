"""The command line: finds the commands, and turns errors into messages and exit statuses."""

import gc
import io
import pkgutil
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from reread.cli import commands
from reread.cli.output import printable
from reread.errors import BadInput, RereadError, Stopped


class Commands(click.Group):
    """Imports a command's module only when it is run or listed."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name.rstrip("_") for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for module in pkgutil.iter_modules(commands.__path__):
            if module.name.rstrip("_") == cmd_name:
                found: click.Command = import_module(f"{commands.__name__}.{module.name}").command
                return found
        return None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except RereadError as error:
            message, status = str(error), error.exit_status
        except BrokenPipeError:
            raise
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            message, status = f"{place}{error.strerror or error}", BadInput.exit_status
        except KeyboardInterrupt:
            message = "interrupted. Every reply received is kept; run the command again to resume."
            status = Stopped.exit_status
        click.echo(f"reread: {printable(message)}", err=True)
        raise SystemExit(status)


@click.group(
    cls=Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Exit status: 0 all holds; 1 a finding (damage, mismatch, miss, leak); "
    "2 wrong usage or bad input; 3 a provider failed and the run can resume.",
)
@click.option(
    "-C",
    "root",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default=".",
    metavar="DIR",
    help="Work on the archive in DIR. Other paths stay relative to the current folder.",
)
@click.version_option(package_name="reread", prog_name="reread")
@click.pass_context
def main(ctx: click.Context, root: Path) -> None:
    """Run audits of clinical multi-agent systems, archive every call, and replay them offline.

    \b
    Try it, with no key or model:
      reread init --example demo     an archive of recorded example studies
      reread -C demo verify          the bytes are the ones that were locked
      reread -C demo replay          the rows and tables follow from the recorded calls

    \b
    Your own study (leave out --public if your data may not be published):
      reread init DIR --template starter --public
      reread -C DIR cohort starter   the cases, as a model will see them
      reread -C DIR run starter      with OPENAI_BASE_URL set to your model's server
    """
    ctx.obj = root
    # A long command makes many objects and few cycles, so the collector can run seldom.
    gc.set_threshold(20_000)
    # Tables are drawn with characters that the code page of a Windows pipe lacks.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
