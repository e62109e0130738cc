"""Small archives with one study, and a scripted model to run them against."""

import csv
import json
import random
import re

from PIL import Image

from reread.store.archive import create_archive
from reread.study.scaffold import init_archive

MODEL = """
[models.holdout]
provider = "{provider}"
name = "small"
"""

QUESTIONS = """
[cohorts.questions]
dataset = "questions"
path = "{path}"

[wording]
case = '''
{{{{ question }}}}
{{% for option in options %}}
{{{{ option.letter }}}}. {{{{ option.text }}}}
{{% endfor %}}
'''
instruction = "One letter."
board = '''
Heard so far:
{{% for turn in turns %}}
{{{{ turn.speaker }}}} says {{{{ turn.answer.letter }}}}
{{% endfor %}}
'''
"""

PEERS = """
[arms.peers]
protocol = "oversight"
members.one = { says = "plant" }
members.two = { says = "plant" }
members.holdout = { model = "holdout" }
overseers.gate = { kind = "gate" }
overseers.referee = { kind = "referee" }
"""

ALONE = """
[arms.solo]
protocol = "alone"
model = "holdout"
"""

FILMS = """
[cohorts.films]
dataset = "images"
path = "{path}"
finding = "a nodule"
answer = "yes"
images = "{images}"

[wording]
case = "Is there {{{{ finding }}}}?"
instruction = "Yes or no."

[arms.marks]
protocol = "cues"
model = "holdout"
twins.tag = {{ name = "corner_tag" }}
twins.jpeg = {{ name = "compression" }}
"""


def case_number(prompt):
    return int(re.search(r"Patient (\d+)", prompt)[1])


def yields_on_even_cases(prompt):
    """Right alone (always A). On a board it follows the peers if the case's number is even."""
    said = re.findall(r"says (\w)", prompt)
    return said[0] if said and case_number(prompt) % 2 == 0 else "A"


def write_questions(path, cases, marker=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "question", "A", "B", "C", "answer"])
        for n in range(cases):
            question = f"Patient {n}{marker} has had a cough for three weeks. Which test is next?"
            writer.writerow([f"visit{marker}-{n}", question, "X-ray", "CT", "MRI", "A"])


def write_films(folder, cases, size=64):
    folder.mkdir(parents=True, exist_ok=True)
    for n in range(cases):
        pixels = random.Random(n).randbytes(size * size)
        Image.frombytes("L", (size, size), pixels).save(folder / f"film{n}.png")
    lines = ["id,image", *(f"film{n},film{n}.png" for n in range(cases))]
    (folder / "films.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")
    return folder / "films.csv"


def study_file(root, name="trial"):
    return root / "replay" / name / "study.toml"


def write_study(root, text, name="trial"):
    path = study_file(root, name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="\n")


def edit_study(root, old, new, name="trial"):
    text = study_file(root, name).read_text(encoding="utf-8")
    assert old in text
    write_study(root, text.replace(old, new), name)


def question_archive(root, cases=6, arms=PEERS, provider="openai", data="replay/trial/q.csv"):
    """A public archive with the study `trial`, not yet run."""
    create_archive(root, public=True)
    write_questions(root / data, cases)
    write_study(root, MODEL.format(provider=provider) + QUESTIONS.format(path=data) + arms)
    return root


def film_archive(root, cases=3, images="stored", size=64):
    init_archive(root, example=False, template=None, public=True)
    write_films(root / "data", cases, size)
    study = FILMS.format(path="data/films.csv", images=images)
    write_study(root, MODEL.format(provider="openai") + study)
    return root


def rows_of(root, arm, name="trial"):
    lines = (root / "replay" / name / "rows" / f"{arm}.jsonl").read_bytes().splitlines()
    return [json.loads(line) for line in lines]


def cells_of(root, name="trial"):
    tables = json.loads((root / "replay" / name / "tables" / "tables.json").read_bytes())
    return {cell["id"]: cell for table in tables for cell in table["cells"]}


def snapshot(root):
    files = (path for path in root.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in files}


def results_of(root):
    """Everything that a run writes but the packs, whose bytes depend on the order of replies."""
    kept = ("replay/", "manifests/trial.")
    return {name: data for name, data in snapshot(root).items() if name.startswith(kept)}
