"""Both ways to install give a command that works outside the checkout."""

import json
import subprocess
from pathlib import Path

import pytest

from reread.cli import main
from tests.support.environments import empty_environment, uv

CHECKOUT = Path(__file__).parents[1]


def built_wheel(folder):
    uv("build", "--out-dir", folder, CHECKOUT)  # by way of the source distribution
    return next(folder.glob("*.whl"))


@pytest.mark.environments
@pytest.mark.parametrize(
    "source", [built_wheel, lambda _: f"git+{CHECKOUT.as_uri()}"], ids=["wheel", "git"]
)
def test_an_installed_copy_replays_the_examples(tmp_path, source):
    interpreter = empty_environment(tmp_path / "venv")
    pins = CHECKOUT / "requirements" / "runtime.txt"
    uv("pip", "install", "--python", interpreter, "--require-hashes", "-r", pins)
    uv("pip", "install", "--python", interpreter, source(tmp_path))

    def reread(*arguments):
        command = [interpreter.with_name("reread"), *arguments]
        return subprocess.check_output(command, cwd=tmp_path, text=True, encoding="utf-8")

    reread("init", "--example", "--template", "starter", "demo")
    assert "verify held" in reread("-C", "demo", "verify")
    verdicts = json.loads(reread("-C", "demo", "replay", "--json"))
    examples = {path.parent.name for path in CHECKOUT.glob("replay/*/study.lock")}
    assert {verdict["study"] for verdict in verdicts} == examples != set()
    assert {claim["status"] for verdict in verdicts for claim in verdict["claims"]} == {"held"}
    reread("-C", "demo", "report", "--out", "report.html")


def test_the_version_is_printed(reread):
    assert reread("--version").stdout.startswith("reread, version 0.")


def test_the_shell_completes_commands_and_studies(reread, tmp_path):
    def completions(words):
        variables = {
            "_REREAD_COMPLETE": "bash_complete",
            "COMP_WORDS": words,
            "COMP_CWORD": str(words.count(" ")),
        }
        return reread(prog_name="reread", env=variables).stdout.split()

    reread("init", tmp_path, "--template", "starter")
    assert completions("reread ver") == ["plain,verify"]
    assert completions(f"reread -C {tmp_path.as_posix()} run st") == ["plain,starter"]


def test_every_command_has_help(reread):
    for name in main.list_commands(None):
        assert main.get_command(None, name).help
        assert name in reread(name, "--help").stdout


def test_init_overwrites_nothing(reread, tmp_path):
    reread("init", tmp_path, "--template", "starter", "--public")
    study = tmp_path / "replay" / "starter" / "study.toml"
    study.write_text("mine")
    assert "already there" in reread("init", tmp_path, "--template", "starter", status=2).stderr
    assert study.read_text() == "mine"
    reread("init", tmp_path)
    assert json.loads((tmp_path / "manifests" / "archive.json").read_bytes())["public"]
    reread("-C", tmp_path, "verify")
