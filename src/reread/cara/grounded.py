"""The fields of the Grounded Debate Protocol: CLAIM, GROUND and STANCE."""

import re

from msgspec import Struct

LABEL = re.compile(
    # Lower case does not count, so that prose such as "on this ground: ..." is no label.
    r"(?<![A-Za-z])(?:COUNTER[- ])?(?P<name>CLAIM|GROUND|STANCE|Claim|Ground|Stance)"
    r"(?: \d{1,3})?[*_]{0,2}[ \t]?:[*_]{0,2}[ \t]*"
)
_CLOSING_ANSWER = re.compile(r"(?i:(?:final )?answer)[*_]{0,2}[ \t]?:")
_STANCE = re.compile(r"\W*(AGREE|DISAGREE|EXTEND)\b(.*)", re.IGNORECASE | re.DOTALL)
_WORD = re.compile(r"[^\W\d_]")


class GroundedStep(Struct):
    claim: str = ""
    ground: str = ""
    stance: str | None = None
    """AGREE, DISAGREE or EXTEND."""
    reason: str = ""
    """What follows the stance. For DISAGREE, the counter-ground."""


def parse_grounded(text: str) -> list[GroundedStep]:
    """Each CLAIM opens a step. A field that is missing stays empty."""
    steps: list[GroundedStep] = []
    labels = list(LABEL.finditer(text))
    ends = [label.start() for label in labels[1:]] + [len(text)]
    for label, end in zip(labels, ends, strict=False):
        name, value = label["name"].upper(), _field(text[label.end() : end])
        if name == "CLAIM" or not steps:
            steps.append(GroundedStep())
        _fill(steps[-1], name, value)
    return steps


def keeps_format(text: str, stance: bool) -> bool:
    """Whether every step has its fields. A stance is due once peers have been heard."""
    steps = parse_grounded(text)
    return bool(steps) and all(
        step.claim and step.ground and (not stance or (step.stance and step.reason))
        for step in steps
    )


def without_labels(text: str) -> str:
    return LABEL.sub("", text)


def before_stance(step: str) -> str:
    stances = (label for label in LABEL.finditer(step) if label["name"].upper() == "STANCE")
    return next((step[: label.start()] for label in stances), step)


def _fill(step: GroundedStep, name: str, value: str) -> None:
    if name == "CLAIM":
        step.claim = value
    elif name == "STANCE":
        if found := _STANCE.match(value):
            step.stance, step.reason = (
                found[1].upper(),
                _field(found[2].lstrip(" *_:,.-\u2013\u2014")),
            )
    elif step.stance and step.ground:
        step.reason = f"{step.reason} {value}".strip()
    else:
        step.ground = value


def _field(text: str) -> str:
    """The value alone: not the closing answer, nor the next step's number or bullet."""
    lines = _CLOSING_ANSWER.split(text, maxsplit=1)[0].split("\n")
    return " ".join(line.strip(" \t\r*_") for line in lines if _WORD.search(line))
