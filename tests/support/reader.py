"""Does what a page of the manual shows, block by block."""

import doctest
import io
import os
import re
import shlex
import tomllib
from contextlib import redirect_stdout
from pathlib import Path

from reread.schema import convert
from reread.study.spec import StudySpec
from reread.tables.build import build_tables
from reread.tables.formats import render
from reread.templates.catalog import template_files

GAP = "…\n"


class Reader:
    """Commands run in this process, which is several times quicker than a shell for each."""

    def __init__(self, reread):
        self.reread = reread
        self.names = {}
        """What Python blocks may use without defining it."""
        self.rows = {}
        """The rows files that the page's tables read, by arm."""
        self.edits = {}
        """By how a block starts: the file, and the words to change in it first."""
        self._printed = ""
        self._study = _base_study()

    def follow(self, blocks):
        for block in blocks:
            if block.file:
                Path(block.file).parent.mkdir(exist_ok=True)
                Path(block.file).write_text(block.text, encoding="utf-8")
        handlers = {"sh": self.shell, "python": self._python, "toml": self._toml}
        for block in blocks:
            for start in [start for start in self.edits if block.text.startswith(start)]:
                _edit(*self.edits.pop(start))
            if block.language == "text":
                assert shows(block.text, self._printed), f"{block.text}\nis not\n{self._printed}"
            elif not block.file:
                assert block.language in handlers, f"run this, or list it in NOT_RUN:\n{block.text}"
                self._printed = handlers[block.language](block.text)
        assert not self.edits

    def shell(self, text):
        return "".join(map(self._command, text.splitlines()))

    def _command(self, line):
        status = re.search(r"# exits with (\d)", line)
        match shlex.split(line, comments=True):
            case ["cd", folder]:
                os.chdir(folder)
            case ["export", "GEMINI_API_KEY=..."]:
                pass  # The scripted server's is set.
            case ["reread", *words, ">", file]:
                Path(file).write_text(self.reread(*words).stdout, encoding="utf-8")
            case ["reread", *words]:
                return self.reread(*words, status=int(status[1]) if status else 0).stdout
            case _:
                raise AssertionError(f"run this, or list its block in NOT_RUN: {line}")
        return ""

    def _python(self, text):
        if text.startswith(">>>"):
            session = doctest.DocTestParser().get_doctest(text, self.names, "block", None, 0)
            assert not doctest.DocTestRunner().run(session).failed
            return ""
        with redirect_stdout(io.StringIO()) as printed:
            exec(text, self.names)
        return printed.getvalue()

    def _toml(self, text):
        """A block is a whole study, or else adds to the study that the page has shown so far."""
        written = tomllib.loads(text)
        self._study = written if "title" in written else _merged(self._study, written)
        for arm in self._study["arms"].values():
            arm.setdefault("cohort", "questions")
        spec = convert(self._study, StudySpec)
        spec.checked_wordings()
        spec.all_tables()
        tables = build_tables(spec.tables, self.rows) if spec.tables else []
        return "".join(render([it], "terminal") for it in tables if it.id in written["tables"])


def shows(shown, printed):
    pattern = "(?:.*\n)*".join(map(re.escape, shown.split(GAP)))
    return re.fullmatch(pattern, printed) is not None


def _edit(file, old, new):
    text = Path(file).read_text(encoding="utf-8")
    assert old in text
    Path(file).write_text(text.replace(old, new), encoding="utf-8")


def _base_study():
    """The starter, with what the pages' arms take for granted."""
    starter, debates = (
        tomllib.loads(data.decode())
        for template in ("starter", "consistency-illusion")
        for name, data in template_files(template).items()
        if name.endswith("study.toml")
    )
    ranked = "{% for turn in turns %}{{ turn.rank }}: {{ turn.answer }}{% endfor %}"
    debate = {
        "protocol": "debate",
        "agents": ["local"] * 2,
        "cara": {"all_pairs": True, "gt": True},
    }
    return starter | {
        "wording": debates["wording"] | starter["wording"] | {"board": ranked},
        "arms": {"debate": debate},
    }


def _merged(base, added):
    if not (isinstance(base, dict) and isinstance(added, dict)):
        return added
    return base | {key: _merged(base.get(key), value) for key, value in added.items()}
