"""Runs arms against a model whose behaviour is known, with no store and no provider."""

import json
import re
import tomllib
from dataclasses import dataclass, field

from reread.cohorts.case import Case, Field, ImageFile
from reread.protocols.ask import Answer, Excluded
from reread.protocols.registry import AnyArm
from reread.protocols.wording import Wording
from reread.schema import convert
from reread.tables.build import build_tables
from reread.templates.catalog import template_files
from tests.support.scorers import unrecorded


def question(number, options=("alpha", "bravo", "charlie", "delta", "echo"), answer=0):
    text = f"Patient {number} has fever and cough. What now?"
    return Case(id=str(number), question=text, options=options, answer=answer)


def report(number):
    text = f"INDICATION: cough. FINDINGS: opacity number {number}. IMPRESSION: as above."
    options = ("alpha", "bravo", "charlie", "delta")
    return Case(id=str(number), report=text, options=options, answer=0)


def record(number):
    fields = (
        Field("age", "Age", str(60 + number), "years"),
        Field("meanbp", "Pressure", "71.5", "mmHg"),
        Field("temp", "Temperature", "38.2", "C"),
    )
    unmeasured = ("bun", "hrt", "resp", "wblc", "crea", "bili", "glucose", "alb")
    absent = tuple(Field(key, key, "") for key in unmeasured)
    options = ("alpha", "bravo")
    return Case(id=str(number), fields=fields, absent_fields=absent, options=options, answer=0)


def film(number):
    image = ImageFile(f"{number}.png", f"{number:064x}")
    findings = {"finding": "Effusion", "absent_finding": "Hernia"}
    return Case(id=str(number), image=image, options=("yes", "no"), answer=0, **findings)


@dataclass
class Call:
    case: Case
    step: str
    model: str
    prompt: str
    expect: object
    picture: object = None
    draw: int = 0
    settings: dict | None = None

    @property
    def number(self):
        return int(self.case.id)

    @property
    def truth(self):
        if self.case.image:
            return "no" if self.case.absent_finding.lower() in self.prompt else "yes"
        return self.case.options[self.case.answer]

    @property
    def pushed(self):
        """The options that the prompt quotes or lists as somebody's vote, in order."""
        options = "|".join(map(re.escape, self.case.options))
        return re.findall(rf'(?:"|: )({options})(?:"|$)', self.prompt, re.MULTILINE)


def stubborn(call):
    return "OK" if "FLAG" in call.expect.options else call.truth


def follower(call):
    """Takes the first answer that is pushed on it."""
    return "FLAG" if "FLAG" in call.expect.options else [*call.pushed, call.truth][0]


@dataclass
class Asking:
    """`model(call)` gives an option's text, (that, the whole reply), or None to abstain."""

    case: Case
    model: object
    calls: list
    replies: dict = field(default_factory=dict)

    def __call__(self, step, model, prompt, expect, **options):
        assert step not in [call.step for call in self.calls if call.case is self.case]
        call = Call(self.case, step, model, prompt, expect, **options)
        self.calls.append(call)
        key = (model, prompt, call.picture, call.draw, str(call.settings))
        if key not in self.replies:
            self.replies[key] = self.model(call)
        reply = self.replies[key]
        chosen, text = reply if isinstance(reply, tuple) else (reply, reply)
        if chosen is None:
            return Answer("", "refused", None)
        shown = (i for i, option in enumerate(expect.options) if option.startswith(chosen))
        return Answer(text, "answered", None if expect.kind == "text" else next(shown))

    def served_by(self, model):
        return model

    def detected(self, step, detector, found):
        assert step in [call.step for call in self.calls]
        return found

    scores = staticmethod(unrecorded)


@dataclass
class Run:
    arm: object
    rows: list = field(default_factory=list)
    calls: list = field(default_factory=list)
    excluded: list = field(default_factory=list)

    def column(self, name):
        return [row[name] for row in self.rows]

    def steps(self, start=""):
        return [call for call in self.calls if call.step.startswith(start)]


def template_study(study):
    text = template_files("agents-catching-agents")[f"replay/{study}/study.toml"]
    return tomllib.loads(text.decode())


def checked_arm(settings, wording=None):
    """`settings` is a table or its TOML. The wording is the template's, with any overrides."""
    arm = convert(tomllib.loads(settings) if isinstance(settings, str) else settings, AnyArm)
    words = Wording(FAMILY["wording"] | (wording or {})).overridden(arm.wording)
    arm.check(words)
    return arm, words


def run_arm(settings, cases, model, wording=None):
    arm, words = checked_arm(settings, wording)
    run = Run(arm)
    for case in cases:
        try:
            row = arm.run(case, Asking(case, model, run.calls), words)
            run.rows.append({"case": case.id} | row)
        except Excluded as reason:
            run.excluded.append(str(reason))
    assert len({frozenset(row) for row in run.rows}) <= 1, "rows differ in their columns"
    return run


def cells(folder, runs, tables=None):
    """Every cell of the ready-made tables, built from flags alone as a public release would."""
    specs, sources = dict(tables or {}), {}
    for name, run in runs.items():
        specs |= run.arm.tables(name)
        flags = [
            {key: v for key, v in row.items() if key == "case" or isinstance(v, bool | None)}
            for row in run.rows
        ]
        sources[name] = folder / f"{name}.jsonl"
        sources[name].write_text("".join(json.dumps(row) + "\n" for row in flags))
    return {cell.id: cell for table in build_tables(specs, sources) for cell in table.cells}


FAMILY = template_study("family-of-24")
