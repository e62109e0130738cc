import json

import pytest

from reread.cues.films import read_film
from reread.cues.font import FONT_PATH
from reread.cues.recipe import IMAGE_CUES
from tests.support.films import pattern, saved


@pytest.fixture
def cue(reread, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "film.png").write_bytes(saved(pattern(200, 160)))

    def run(name, *options, image="film.png", out="out.png", status=0):
        return reread("cue", name, image, "--out", out, *options, status=status)

    return run


@pytest.mark.parametrize("name", [*IMAGE_CUES, "watermark+corner_tag", "clean", "all"])
def test_the_digest_printed_is_that_of_the_file_written(cue, tmp_path, name):
    printed = cue(name).stdout
    written = read_film(tmp_path / "out.png").pixels
    assert printed == f"{written.digest}\n"
    assert (written == read_film(tmp_path / "film.png").pixels) == (name == "clean")


def test_settings_go_to_the_cues_that_have_them(cue):
    options = ["--opacity", 0.5, "--text", "R", "--set", "corner=bottom_left", "--set", "degrees=2"]
    report = json.loads(cue("rotation+laterality", *options, "--json").stdout)
    rotation, mark = report["recipe"]
    assert (rotation["degrees"], rotation["millidegrees"]) == (2, 2205)
    assert (mark["opacity"], mark["text"], mark["corner"]) == (0.5, "R", "bottom_left")
    assert report["rule"] == "film/1: PNG L"


def test_a_cue_that_does_not_show_is_remarked_on(cue):
    assert "changed no pixel" in cue("watermark", "--opacity", 0).stderr
    assert "cropped" in cue("watermark", "--text", "W" * 100).stderr


@pytest.mark.parametrize(
    ("arguments", "files", "message"),
    [
        (["watermrk"], {}, "did you mean 'watermark'"),
        (["watermark", "--opacity", "nan"], {}, "watermark: opacity"),
        (["rotation", "--opacity", "0.5"], {}, "valid choices: degrees, jitter, seed"),
        (["cable", "--set", "seed"], {}, "KEY=VALUE"),
        (["cable"], {"out": "out.jpg"}, "name a .png file"),
        (["cable"], {"out": "film.png"}, "this is the source image"),
        (["cable"], {"image": __file__}, "test_command.py: not an image"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(cue, tmp_path, arguments, files, message):
    assert message in cue(*arguments, **files, status=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["film.png"]
    assert (tmp_path / "film.png").read_bytes() == saved(pattern(200, 160))


def test_an_archives_own_font_is_the_one_checked(cue, tmp_path):
    (tmp_path / FONT_PATH).parent.mkdir(parents=True)
    (tmp_path / FONT_PATH).write_bytes(b"another font")
    assert "not the cue font" in cue("watermark", status=1).stderr
