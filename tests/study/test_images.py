import json
import shutil

import pytest
from msgspec.structs import replace
from PIL import Image

from reread.cues import render
from reread.store.archive import Archive
from reread.store.pixels import Pixels
from reread.study import pictures
from tests.support.provider import fake_provider
from tests.support.studies import edit_study, film_archive


@pytest.fixture
def reader():
    with fake_provider(lambda _: "yes") as server:
        yield server


@pytest.fixture
def record(tmp_path, reread, reader):
    def run(**options):
        root = film_archive(tmp_path / "archive", **options)
        reread("-C", root, "run", "trial", env=reader.environment)
        return root

    return run


def drawings(root):
    return list(map(json.loads, (root / "manifests/trial.pixels.jsonl").read_bytes().splitlines()))


def calls_to_make(reread, root, *options):
    plan = reread("-C", root, "run", "trial", "--dry-run", "--json", *options).stdout
    return json.loads(plan)["to_make"]


def test_the_model_gets_exactly_the_digested_pixels(record, reader):
    root = record()
    sent = {Pixels.decode(image).digest for prompt in reader.requests for image in prompt.images}
    assert sent == {drawing["pixels"] for drawing in drawings(root)}
    assert len(sent) == 9


def test_only_sources_and_what_a_codec_made_are_stored(record):
    root = record()
    for drawing in drawings(root):
        is_overlay = [cue["name"] for cue in drawing["cues"]] == ["corner_tag"]
        assert Archive(root).public.has_image(drawing["pixels"]) != is_overlay
        assert (0 < drawing["covered"] < 1) == is_overlay


def test_replay_redraws_every_cue_with_no_dataset(record, reread):
    root = record()
    shutil.rmtree(root / "data")
    assert "3 redrawn cues" in reread("-C", root, "replay").stdout


def test_images_left_outside_replay_by_digest_or_from_a_given_place(record, reread, tmp_path):
    root = record(images="outside")
    moved = shutil.move(root / "data", tmp_path / "moved")
    assert "3 cues not redrawn" in reread("-C", root, "replay").stdout
    assert "3 redrawn cues" in reread("-C", root, "replay", "--data", f"films={moved}").stdout
    Image.new("L", (64, 64)).save(moved / "film1.png")
    for command in ("verify", "replay"):
        result = reread("-C", root, command, "--data", f"films={moved}", status=1)
        assert "film1.png" in result.stdout


def test_pixels_decide_whether_a_call_is_new_not_the_name_or_the_encoding(record, reread, tmp_path):
    root = record()
    moved = shutil.move(root / "data", tmp_path / "moved")
    given = ("--data", f"films={moved / 'films.csv'}")
    film = Image.open(moved / "film0.png").copy()
    film.save(moved / "film0.png", compress_level=0)
    assert calls_to_make(reread, root, *given) == 0
    film.putpixel((40, 40), film.getpixel((40, 40)) ^ 128)
    film.save(moved / "film0.png")
    assert calls_to_make(reread, root, *given) == 4


def test_a_cue_that_comes_out_otherwise_is_named_with_its_cause(record, reread, monkeypatch):
    root, sound = record(), render.render

    def darker(source, cues, font):
        drawn = sound(source, cues, font)
        pixels = replace(drawn.pixels, data=bytes(len(drawn.pixels.data)))
        return replace(drawn, pixels=pixels) if cues else drawn

    monkeypatch.setattr(pictures, "render", darker)
    monkeypatch.setattr(pictures, "RENDERER", "reread-cues/2")
    output = reread("-C", root, "replay", status=1).stdout
    assert "case film0: cue corner_tag: it was drawn by reread-cues/1" in output


def test_a_changed_cue_is_a_miss_that_blames_the_image(record, reread):
    root = record()
    edit_study(root, '"corner_tag"', '"corner_tag", opacity = 0.5')
    assert "image: other pixels" in reread("-C", root, "replay", status=1).stdout


def test_another_font_is_damage(record, reread):
    root = record()
    font = root / "vendor/fonts/DejaVuSans.ttf"
    font.write_bytes(font.read_bytes() + b"\0")
    assert "touches trial/marks" in reread("-C", root, "verify", status=1).stdout
    assert "not the cue font" in reread("-C", root, "replay", status=1).stdout
