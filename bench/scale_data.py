"""Invented studies of any size, for bench.scale."""

import json
import zlib
from pathlib import Path

import numpy as np
from PIL import Image

from reread.cohorts.load import load_cohort
from reread.protocols.ask import Answer
from reread.study.scaffold import init_archive
from reread.study.study import read_study
from tests.support.studies import FILMS, MODEL, PEERS, QUESTIONS, write_questions, write_study

INSTRUCTIONS = ("One letter.", "Give the letter.", "Answer with a letter.", "The letter, please.")
CALLS_PER_CASE = 18.25
"""On average: the referee asks again only where an answer has changed."""
SMALL_SIZE, FULL_SIZE = (256, 256), (2544, 3056)
OVERLAYS = ("corner_tag", "cable", "watermark", "laterality")


def question_study(root: Path, data: Path, log: Path, calls: int) -> None:
    """A study that has not been run, and a log of every call that it will make."""
    init_archive(root, example=False, template=None, public=False)
    write_questions(data / "cases.csv", round(calls / CALLS_PER_CASE))
    arms = "".join(
        PEERS.replace("arms.peers", f"arms.peers{number}") + f'wording.instruction = "{words}"\n'
        for number, words in enumerate(INSTRUCTIONS)
    )
    write_study(root, MODEL.format(provider="openai") + QUESTIONS.format(path="cases.csv") + arms)
    study = read_study(root, "trial")
    with log.open("w", encoding="utf-8") as file:
        for case in load_cohort(study.spec.cohorts["questions"], data / "cases.csv").cases:
            ask = _LoggingModel()
            for name, arm in study.spec.arms.items():
                arm.run(case, ask, study.wordings[name])
            file.writelines(ask.lines.values())


class _LoggingModel:
    def __init__(self) -> None:
        self.lines: dict[tuple[str, int], str] = {}

    def __call__(self, step, model, prompt, expect, *, draw=0, **_):
        number = zlib.crc32(prompt.encode())
        choice = number % len(expect.options)
        text = f"Guideline {number % 10_000} settles it.\nAnswer: {'ABC'[choice]}"
        call = {"model": "small", "prompt": prompt, "response": text, "draw": draw}
        self.lines[prompt, draw] = json.dumps(call) + "\n"
        return Answer(text, "answered", choice)

    def served_by(self, model):
        return model


def film_study(root: Path, data: Path, images: int, full_size: bool) -> None:
    """Small films are stored, and shown clean and with one cue.

    Full-size ones stay outside, and are shown clean and with each of four overlays.
    """
    init_archive(root, example=False, template=None, public=False)
    data.mkdir()
    for number in range(images):
        _film(number, full_size).save(data / f"film{number}.jpg", quality=95)
    lines = ["id,image", *(f"visit-{number},film{number}.jpg" for number in range(images))]
    (data / "cases.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")
    study = FILMS.format(path="cases.csv", images="outside" if full_size else "stored")
    cues = OVERLAYS if full_size else OVERLAYS[:1]
    twins = "".join(f'twins.{cue} = {{ name = "{cue}" }}\n' for cue in cues)
    write_study(root, MODEL.format(provider="openai") + study.partition("twins.")[0] + twins)


def _film(number: int, full_size: bool) -> Image.Image:
    draws = np.random.default_rng(number)
    coarse = Image.fromarray(draws.integers(20, 236, (8, 8), np.uint8))
    smooth = coarse.resize(FULL_SIZE if full_size else SMALL_SIZE, Image.Resampling.BILINEAR)
    if not full_size:
        return smooth
    # Grain is what makes a radiograph slow to decode and to compress.
    return Image.fromarray(np.asarray(smooth) + draws.integers(0, 7, FULL_SIZE[::-1], np.uint8))
