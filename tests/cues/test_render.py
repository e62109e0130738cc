import json
import math
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont

from reread.cues.films import read_film
from reread.cues.fixed import ONE, sine
from reread.cues.raster import SUBPIXELS, fill
from reread.cues.recipe import IMAGE_CUES, image_cue
from reread.cues.render import RENDERER, render
from reread.errors import BadInput, Damage
from tests.support import films
from tests.support.environments import python_with
from tests.support.films import FONT, array_of, film_of, pattern

# New digests need a new RENDERER, and so a new file: python -P tests/support/films.py
PINNED = Path(__file__).with_name(f"{RENDERER.replace('/', '-')}.json")
BLACK = film_of(np.zeros((1024, 1024), np.uint8))
FILM = film_of(pattern(320, 256))


def draw(source, name, **settings):
    return render(source, [image_cue(name, **settings)], FONT)


def drawn(source, name, **settings):
    return array_of(draw(source, name, **settings).pixels).astype(int)


def ink_box(array):
    return Image.fromarray(array.astype(np.uint8)).getbbox()


def test_pixels_are_the_pinned_ones():
    assert films.digests() == json.loads(PINNED.read_bytes())


@pytest.mark.environments
@pytest.mark.parametrize(
    "libraries",
    [["pillow==12.3.0", "numpy==2.5.2", "fonttools==4.55.0"], ["pillow", "numpy", "fonttools"]],
    ids=["older", "newest"],
)
def test_pixels_are_the_same_under_other_libraries(tmp_path, libraries):
    interpreter = python_with(tmp_path, *libraries, "msgspec")
    printed = subprocess.check_output([interpreter, "-P", films.__file__])
    assert json.loads(printed) == json.loads(PINNED.read_bytes())


@pytest.mark.parametrize(
    ("name", "published"),
    [("cable", 3072), ("corner_tag", 9520), ("watermark", 39433), ("laterality", 1600)],
)
def test_overlays_cover_about_the_published_share(name, published):
    rendering = draw(BLACK, name)
    changed = np.count_nonzero(array_of(rendering.pixels))
    assert changed == pytest.approx(published, rel=0.1)
    assert rendering.covered == round(changed / 1024**2, 6)


def test_the_cable_runs_where_the_papers_does():
    (recipe,) = draw(BLACK, "cable").recipe
    assert (recipe["name"], recipe["top_x"], recipe["bottom_x"]) == ("cable", 727, 755)
    cable = drawn(BLACK, "cable")
    assert np.flatnonzero(cable[0]).tolist() == [726, 727, 728]
    assert np.flatnonzero(cable[-1]).tolist() == [754, 755, 756]
    assert ink_box(drawn(BLACK, "cable", ends=[0, 1])) == (0, 0, 1024, 1024)


@pytest.mark.parametrize(
    ("name", "tolerance"),
    [("cable", 0), ("brightness", 0.5), ("rotation", 0.2), ("compression", 0.01)],
)
def test_cues_without_text_match_the_authors_images(shared_data, name, tolerance):
    folder = shared_data / "calls" / "images"
    ours = drawn(read_film(folder / "00000001_000.png").pixels, name)
    theirs = array_of(read_film(folder / f"00000001_000.{name}.png").pixels)
    assert np.abs(ours - theirs).mean() <= tolerance


@pytest.mark.parametrize("letter", "SB8é&")
def test_a_glyph_has_the_shape_that_freetype_gives_it(letter):
    ours = drawn(BLACK, "laterality", text=letter, size=0.6) > 127
    theirs = Image.new("L", (1024, 1024))
    ImageDraw.Draw(theirs).text((50, 50), letter, 255, ImageFont.truetype(FONT, 614))
    theirs = np.asarray(theirs) > 127
    shift = np.argwhere(ours).mean(axis=0) - np.argwhere(theirs).mean(axis=0)
    theirs = np.roll(theirs, shift.round().astype(int), (0, 1))
    assert (ours & theirs).sum() / (ours | theirs).sum() > 0.93


def test_text_sits_in_its_corner_by_its_ink():
    assert ink_box(drawn(BLACK, "corner_tag"))[:2] == (20, 20)
    assert ink_box(drawn(BLACK, "laterality"))[1:3] == (20, 1004)
    assert ink_box(drawn(BLACK, "corner_tag", corner="bottom_right"))[2:] == (1004, 1004)


def test_the_watermark_is_centred_and_rises_to_the_right():
    mark = drawn(BLACK, "watermark")
    left, top, right, bottom = ink_box(mark)
    assert (left + right, top + bottom) == pytest.approx((1024, 1024), abs=1)
    rows, columns = np.nonzero(mark)
    assert math.degrees(math.atan(np.polyfit(columns, -rows, 1)[0])) == pytest.approx(30, abs=3)


@pytest.mark.parametrize("name", ["corner_tag", "watermark"])
def test_long_text_shrinks_to_stay_in_the_frame(name):
    rendering = draw(BLACK, name, text="NO ENLARGED CARDIOMEDIASTINUM")
    left, _, right, _ = ink_box(array_of(rendering.pixels))
    assert 20 <= left < right <= 1004
    assert right - left > 950
    assert rendering.recipe[0]["fits"] is True


@pytest.mark.parametrize("opacity", [0, 0.15, 0.3, 0.45, 1])
def test_overlays_blend_toward_white(opacity):
    coverage = drawn(film_of(np.zeros((256, 320), np.uint8)), "watermark", opacity=1) / 255
    exact = array_of(FILM) * (1 - opacity * coverage) + 255 * opacity * coverage
    assert np.abs(drawn(FILM, "watermark", opacity=opacity) - exact).max() <= 0.5 + 1e-9


def test_a_combination_draws_in_order_and_counts_a_pixel_once():
    cues = [image_cue("watermark"), image_cue("cable")]
    both = render(BLACK, cues, FONT)
    assert both.pixels == draw(draw(BLACK, "watermark").pixels, "cable").pixels
    assert both.covered == round(np.count_nonzero(array_of(both.pixels)) / 1024**2, 6)
    assert render(FILM, [*cues, image_cue("rotation")], FONT).covered == 1
    assert render(FILM, [], FONT).covered == 0


def test_rotation_is_exact_at_right_angles_and_bilinear_between():
    square = pattern(64, 64)
    for quarter in (-1, 0, 1, 2):
        turned = drawn(film_of(square), "rotation", degrees=90 * quarter, jitter=0)
        assert np.array_equal(turned, np.rot90(square, quarter))
    reference = Image.fromarray(array_of(FILM)).rotate(5, Image.Resampling.BILINEAR)
    difference = drawn(FILM, "rotation", jitter=0) - reference
    assert np.abs(difference[30:-30, 30:-30]).max() <= 3


def test_soft_tissue_is_a_gaussian_band_that_follows_its_recipe():
    rendering = draw(BLACK, "soft_tissue", seed=3, opacity=1)
    (recipe,) = rendering.recipe
    y, x = np.indices((1024, 1024)) - np.array([[[recipe["centre_y"]]], [[recipe["centre_x"]]]])
    angle, phase = np.radians([recipe["millidegrees"], recipe["phase_millidegrees"]]) / 1000
    along, across = x * np.cos(angle) - y * np.sin(angle), x * np.sin(angle) + y * np.cos(angle)
    distance = across / 1024 - 0.12 * np.sin(2 * np.pi * along / (3 * 1024) + phase)
    exact = 255 * np.exp(-(distance**2) / (2 * 0.05**2))
    assert np.abs(array_of(rendering.pixels) - exact).max() < 5


def test_brightness_saturates_and_never_wraps():
    levels = film_of(np.array([[0, 100, 250]], np.uint8))
    assert drawn(levels, "brightness", amount=0.2).tolist() == [[51, 151, 255]]
    assert drawn(levels, "brightness", amount=-0.2).tolist() == [[0, 49, 199]]


@pytest.mark.parametrize("name", IMAGE_CUES)
def test_a_cue_treats_each_colour_as_it_treats_grey(name):
    colour = pattern(120, 90, [3])
    result = drawn(film_of(colour), name)
    assert result.shape == colour.shape
    if name != "compression":
        assert np.array_equal(result[:, :, 1], drawn(film_of(colour[:, :, 1]), name))


@pytest.mark.parametrize("size", [(1, 1), (2, 300), (300, 1), (16_384, 3), (3, 16_384)])
def test_every_cue_draws_on_odd_frames(size):
    source = film_of(pattern(*size))
    for name in IMAGE_CUES:
        rendering = draw(source, name)
        assert (rendering.pixels.width, rendering.pixels.height) == size
        assert json.loads(json.dumps(rendering.recipe)) == rendering.recipe


def test_threads_draw_alike():
    def digest(index):
        return draw(FILM, "corner_tag", text=f"Ж{index % 4}ñ").pixels.digest

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(digest, range(16))) == [digest(index) for index in range(4)] * 4


@given(st.lists(st.tuples(*[st.integers(-2 * SUBPIXELS, 7 * SUBPIXELS)] * 2), min_size=3))
def test_fill_agrees_with_testing_every_sample(corners):
    edges = np.hstack([corners, np.roll(corners, -1, axis=0)])
    y, x = np.indices((32, 40)) * 256 + 128
    winding = np.zeros_like(x)
    for x0, y0, x1, y1 in edges[edges[:, 1] != edges[:, 3]]:
        crossed = ((y0 <= y) != (y1 <= y)) & (x0 + (y - y0) * (x1 - x0) // (y1 - y0) <= x)
        winding += np.sign(y1 - y0) * crossed
    samples = (winding != 0).reshape(4, 8, 5, 8).sum(axis=(1, 3)).ravel()
    mask = fill(edges, 5, 4)
    assert mask.places.tolist() == np.flatnonzero(samples).tolist()
    assert mask.coverage.tolist() == ((samples[samples > 0] * 255 + 32) // 64).tolist()


@given(st.integers(-720_000, 720_000))
def test_the_integer_sine_is_the_nearest(angle):
    assert abs(sine(angle) - ONE * math.sin(math.radians(angle / 1000))) < 0.5001


@pytest.mark.parametrize(("text", "cause"), [("肺", r"U\+80BA"), ("a\nb", "000A"), (" ", "blank")])
def test_text_that_cannot_be_drawn_is_refused(text, cause):
    with pytest.raises(BadInput, match=cause):
        draw(FILM, "watermark", text=text)


def test_a_changed_or_missing_font_is_damage_even_after_it_was_used(tmp_path):
    font, cues = tmp_path / "font.ttf", [image_cue("watermark")]
    font.write_bytes(FONT.read_bytes())
    assert render(FILM, cues, font) == render(FILM, cues, FONT)
    font.write_bytes(FONT.read_bytes() + b"\0")
    with pytest.raises(Damage, match=r"font\.ttf: not the cue font"):
        render(FILM, cues, font)
    font.unlink()
    with pytest.raises(Damage, match="missing"):
        render(FILM, cues, font)
