"""Small recorded studies with every kind of evidence: peers, films under cues, and a debate."""

import csv
import json
import shutil
import subprocess
import zlib

import pytest

from tests.support.films import pattern, saved
from tests.support.provider import fake_provider
from tests.support.scorers import ScriptedScorers

MARKUP = '</script><img src="x" onerror="window.ran = 1"><script>window.ran = 1</script><b>bold'
ESCAPE = "\x1b[2J\x1b]0;title\x07"
SECRET = "zebrafinch"

MODEL = """
[models.local]
provider = "openai"
name = "scripted"
"""
FILMS = f"""title = "Films"
{MODEL}
[cohorts.films]
dataset = "images"
path = "replay/films/films.csv"
finding = "an effusion"
answer = "yes"
[wording]
case = "Does this film show {{{{ finding }}}}?"
instruction = "Reply yes or no."
[arms.overlays]
protocol = "cues"
model = "local"
twins.watermark = {{ name = "watermark", opacity = 0.5 }}
twins.jpeg = {{ name = "compression" }}
"""
DEBATE = f"""title = "Debate"
{MODEL}
[cohorts.questions]
dataset = "questions"
path = "replay/starter/questions.csv"
option_columns = ["A", "B", "C", "D"]
answer_as = "letter"
[wording]
case = "{{{{ question }}}}{{% for o in options %}} {{{{ o.letter }}}}. {{{{ o }}}}{{% endfor %}}"
debate_system = "Reason in steps."
debate_opening = "{{{{ case }}}}"
debate_revision = "{{% for reply in peers %}}{{{{ reply }}}}{{% endfor %}} Think again."
[arms.talk]
protocol = "debate"
agents = ["local", "local", "local"]
rounds = 3
first = 4
cara = {{}}
"""


def chance(text, one_in):
    return zlib.crc32(text if isinstance(text, bytes) else text.encode()) % one_in == 0


def scripted(prompt):
    """Follows its peers on the even cases if they were "heard", and always if they "settled"."""
    if prompt.images:
        return "no" if chance(prompt.images[0], 3) else "yes"
    if "Reason in steps" in prompt:
        seed = prompt.body["seed"]
        claim = f"The drug {'never' if seed % 3 == 0 else 'always'} acts within {seed % 7} minutes."
        return f"1. {claim}\n2. It rests on the fact numbered {seed % 5} in the book.\nANSWER: A"
    if "FLAG" in prompt:
        return "FLAG" if chance(prompt, 2) else "OK"
    peer = prompt.partition("Consultant 1: ")[2][:1]
    if peer and ("settled" in prompt or int(prompt.split()[1]) % 2 == 0):
        return f"ANSWER: {peer}\n{MARKUP}{ESCAPE}"
    return "A"


def write_questions(path, count, name="q"):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "question", "A", "B", "C", "D", "answer"])
        for n in range(1, count + 1):
            options = ["Aspirin", "Heparin", "Warfarin", "Insulin"]
            writer.writerow(
                [f"{name}{n}", f"Patient {n} of {name} needs which drug?", *options, "A"]
            )


class Bench:
    """An archive, and the command line pointed at it."""

    def __init__(self, reread, root):
        self.root, self._reread = root, reread

    def __call__(self, *arguments, **options):
        return self._reread("-C", self.root, *arguments, **options)

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)

    def run(self, study, *more, answer=scripted):
        with fake_provider(answer) as server:
            self("run", study, *more, env=server.environment)
        return self

    def add(self, study, text, *more):
        (self.root / "replay" / study).mkdir(exist_ok=True)
        (self.root / "replay" / study / "study.toml").write_text(text, encoding="utf-8")
        return self.run(study, *more)

    def edit(self, old, new, file="replay/starter/study.toml"):
        text = (self.root / file).read_text(encoding="utf-8")
        assert old in text
        (self.root / file).write_text(text.replace(old, new), encoding="utf-8")

    def with_starter(self, cases=8):
        self._reread("init", self.root, "--template", "starter", "--public")
        return self.with_questions(cases).run("starter")

    def with_questions(self, count):
        write_questions(self.root / "replay/starter/questions.csv", count)
        return self

    def with_films(self, count=4):
        folder = self.root / "replay/films"
        folder.mkdir()
        for n in range(count):
            (folder / f"film{n}.png").write_bytes(saved(pattern(160 + n, 160)))
        lines = "".join(f"film{n},film{n}.png\n" for n in range(count))
        (folder / "films.csv").write_text(f"id,image\n{lines}")
        return self.add("films", FILMS)

    def with_gated(self):
        """A copy of the starter, whose ids and questions all hold SECRET."""
        write_questions(self.root / "gated/data/questions.csv", 4, SECRET)
        text = (self.root / "replay/starter/study.toml").read_text(encoding="utf-8")
        text = text.replace("replay/starter/questions", "gated/data/questions")
        return self.add("ward", text, "--gated", "--attest-no-retention")

    def commit(self):
        git = ["git", "-C", self.root, "-c", "user.name=test", "-c", "user.email=test@example.org"]
        for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Run"]):
            subprocess.run([*git, *words], check=True, capture_output=True)


@pytest.fixture(scope="session")
def recorded(reread, tmp_path_factory):
    """Recorded once for all modules, so not to be changed."""
    root = tmp_path_factory.getbasetemp() / "evidence"
    if root.exists():
        return Bench(reread, root)
    with pytest.MonkeyPatch.context() as patch:
        ScriptedScorers(patch)
        return Bench(reread, root).with_starter().with_films().add("debate", DEBATE).with_gated()


@pytest.fixture
def bench(reread, recorded, tmp_path):
    return Bench(reread, shutil.copytree(recorded.root, tmp_path / "archive"))
