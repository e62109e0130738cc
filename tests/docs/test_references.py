"""What the manual points to is there: pages, anchors, files, commands and options."""

import re
from functools import cache

import click
import pytest

from reread.cli import main
from tests.support.manual import PAGES, ROOT, Page

OF_OTHER_PROGRAMS = {
    "--campaign-seed",
    "--dashboard-address",
    "--memory-limit",
    "--no-dashboard",
    "--protocol",
}
_OPTION = re.compile(r"(?<!\S)--?[A-Za-z][\w-]*")
_SOURCE_FILE = re.compile(r"(\w+/)+\w+\.py")

each_page = pytest.mark.parametrize("page", PAGES.values(), ids=PAGES)


@cache
def options_by_command():
    context = click.Context(main)
    commands = {name: main.get_command(context, name) for name in main.list_commands(context)}
    return {name: _options(command) for name, command in commands.items()}


def _options(command):
    return {"--help", *(name for it in command.params for name in it.opts + it.secondary_opts)}


def command_lines(page):
    """With those of blocks that no test can run."""
    shell = (line for it in page.blocks if it.language == "sh" for line in it.text.splitlines())
    lines = [*page.spans, *shell]
    return [re.split(r" # | -- ", line)[0].removeprefix(".venv/bin/") for line in lines]


def command_of(line):
    """The command that a line names, with `reread` before it or options after it."""
    found = re.match(r"(?:exec )?reread (?:-C \S+ )?([a-z]+)\b", line)
    if not found and (found := re.match(r"([a-z]+) .*--", line)):
        return found[1] if found[1] in options_by_command() else None
    return found and found[1]


@each_page
def test_links_resolve(page):
    for link in (link for link in page.links if not link.startswith("https://")):
        file, _, anchor = link.partition("#")
        target = page.path.parent / file if file else page.path
        assert target.exists(), link
        assert not anchor or anchor in Page(target).anchors, link


@each_page
def test_commands_and_their_options_exist(page):
    known = options_by_command()
    anywhere = set().union(*known.values(), OF_OTHER_PROGRAMS)
    for line in command_lines(page):
        named = set(_OPTION.findall(line)) - _options(main)
        if command := command_of(line):
            assert command in known and named <= known[command], line
        elif line.startswith(("--", "reread ")):
            assert named <= anywhere, line


@each_page
def test_make_targets_and_source_files_exist(page):
    targets = re.search(r"^\.PHONY:(.*)", (ROOT / "Makefile").read_text(), re.MULTILINE)[1].split()
    for line in command_lines(page):
        if line.startswith("make "):
            assert line.split()[1] in targets, line
        if _SOURCE_FILE.fullmatch(line):
            assert (ROOT / line).exists() or (ROOT / "src/reread" / line).exists(), line


def test_every_command_is_in_the_manual():
    shown = {command_of(line) for page in PAGES.values() for line in command_lines(page)}
    assert shown >= options_by_command().keys()


def test_every_page_can_be_reached_from_the_readme():
    reached = ["README"]
    for name in reached:
        linked = (re.search(r"([\w-]+)\.md", link) for link in PAGES[name].links)
        reached += {found[1] for found in linked if found and found[1] in PAGES} - set(reached)
    assert set(reached) == set(PAGES)
