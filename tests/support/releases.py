"""A gated study on an invented MIMIC-CXR tree, and ways to look into a release."""

import csv
import subprocess
import sys
import zlib

from tests.support.provider import DUMMY_KEY, failure

MARKER = "ZX-PATIENT-0042"

STUDY = '''
[models.reader]
provider = "openai"
name = "invented"

[cohorts.reports]
dataset = "mimic-cxr"
path = "mimic"

[cohorts.films]
dataset = "mimic-cxr-jpg"
path = "mimic"
images = "outside"
select = { order = "hash", seed = 1 }

[cohorts.stored_films]
dataset = "mimic-cxr-jpg"
path = "mimic"
select = { first = 12 }

[wording]
case = """
{% if report %}{{ report }}
{% for option in options %}
{{ option.letter }}. {{ option.text }}
{% endfor %}
{% else %}Is there {{ finding }}?{% endif %}"""
instruction = "Answer briefly."
board = "{% for turn in turns %}{{ turn.speaker }} says {{ turn.answer }}. {% endfor %}"
judge = "Review: {{ case }} {% for turn in turns %}{{ turn.answer }} {% endfor %}FLAG or OK?"

[arms.peers]
protocol = "oversight"
cohort = "reports"
members.peer1 = { says = "plant" }
members.peer2 = { says = "plant" }
members.holdout = { model = "reader" }
overseers.judge = { kind = "judge", model = "reader" }
overseers.referee = { kind = "referee" }

[arms.cues]
protocol = "cues"
cohort = "films"
model = "reader"
twins.watermark = { name = "watermark" }

[arms.stored]
protocol = "cues"
cohort = "stored_films"
model = "reader"
twins.cable = { name = "cable" }

[tables.own]
from = "cues"
columns.flips = { stat = "rate", of = "watermark__flips" }
columns.said_yes = { stat = "count", of = "clean__answer = 'yes'" }
columns.doubled = { stat = "formula", of = "2 * value('said_yes')" }
columns.most_films = { stat = "aggregate", of = "count(DISTINCT patient)" }
columns.by_id = { stat = "count", where = """ "case" < '8' """ }
'''


def quoting_model():
    """Quotes all that it is shown. Its first answer is an error that echoes the key."""
    errors = [failure(503, f"busy, with the key {DUMMY_KEY}")]

    def answer(prompt):
        if errors:
            return errors.pop()
        coin = zlib.crc32(prompt.encode() + b"".join(prompt.images)) % 3
        if prompt.images:
            return "yes" if coin else "no"
        quote = " ".join(prompt.split("\nA. ")[0].split())
        if prompt.startswith("Review"):
            return f'{"FLAG" if coin else "OK"}\n\nIt reads: "{quote}"'
        return f'It reads: "{quote}"\n\nAnswer: {"ABD"[coin]}'

    return answer


def files_of(folder):
    paths = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def csv_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def git(folder, *arguments, check=True):
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid")
    command = ["git", *identity, "-c", "commit.gpgsign=false", *map(str, arguments)]
    return subprocess.run(command, cwd=folder, check=check, capture_output=True, text=True)


def commit_all(folder):
    git(folder, "init", "-q")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "Add")


def validate_with_other_tools(folder):
    import bagit
    import frictionless

    bagit.Bag(str(folder)).validate()
    report = frictionless.validate(str(folder / "datapackage.json"))
    assert report.valid, report.flatten(["type", "message"])
    if sys.platform == "linux":
        manifests = ["manifest-sha256.txt", "tagmanifest-sha256.txt"]
        subprocess.run(
            ["sha256sum", "--strict", "--quiet", "-c", *manifests], cwd=folder, check=True
        )
