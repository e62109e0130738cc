import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from reread.cues.films import load_film
from reread.errors import BadInput
from tests.support.films import array_of, pattern, saved

GREY = pattern(96, 64)
COLOUR = pattern(96, 64, [3])


def png(width, height, depth=8, colour_type=0, rows=()):
    """Pillow writes neither 16-bit colour nor a header that is larger than its data."""
    header = struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, 0)
    data = zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows))
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in (b"IHDR" + header, b"IDAT" + data, b"IEND")
    )


def deep_colour(scale):
    return png(96, 64, 16, 2, (COLOUR.astype(np.uint16) * scale).astype(">u2"))


def loaded(file_bytes):
    return array_of(load_film(file_bytes).pixels)


@pytest.mark.parametrize(
    ("mode", "format"),
    [
        *[(mode, "PNG") for mode in ("L", "LA", "P", "RGB", "RGBA")],
        *[(mode, "TIFF") for mode in ("L", "CMYK", "I", "F")],
        ("RGB", "BMP"),
        ("L", "GIF"),
        ("RGB", "WEBP"),
    ],
)
def test_a_grey_film_is_the_same_however_it_was_saved(mode, format):
    film = load_film(saved(Image.fromarray(GREY).convert(mode), format, lossless=True))
    assert np.array_equal(array_of(film.pixels), GREY)
    assert film.rule.startswith(f"film/1: {format} ")


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
@pytest.mark.parametrize(("format", "dtype"), [("PNG", "<u2"), ("TIFF", "<u2"), ("TIFF", ">u2")])
def test_a_deep_ramp_uses_every_level_evenly(bits, format, dtype):
    ramp = np.arange(1 << bits).reshape(16, -1)
    film = load_film(saved(ramp.astype(dtype), format))
    assert np.array_equal(array_of(film.pixels), np.round(ramp * 255 / ramp.max()))
    assert f"0..{ramp.max()} scaled to 0..255" in film.rule


@pytest.mark.parametrize(
    ("values", "dtype", "levels"),
    [
        ([0.2, 0.6], np.float32, [51, 153]),
        ([-2.0, 0.0, 3.0], np.float32, [0, 102, 255]),
        ([-1000, 0, 3000], np.int32, [0, 64, 255]),
        ([-(2**31), 2**31 - 1], np.int32, [0, 255]),
        ([-5, -5], np.int32, [0, 0]),
        ([1000, 3000], np.uint16, [62, 187]),
    ],
)
def test_the_window_holds_every_value(values, dtype, levels):
    assert loaded(saved(np.array([values], dtype), "TIFF")).tolist() == [levels]


def test_a_deep_white_is_zero_tiff_is_not_shown_as_a_negative():
    file = saved(GREY.astype(np.uint16) * 257, "TIFF", tiffinfo={262: 0})
    assert np.array_equal(loaded(file), 255 - GREY)


def test_colour_is_kept():
    assert np.array_equal(loaded(saved(COLOUR)), COLOUR)
    assert np.array_equal(loaded(deep_colour(257)), COLOUR)


def test_what_transparency_hides_stays_hidden():
    pixels = np.array([[[200, 255], [200, 128], [200, 0]]], np.uint8)
    assert loaded(saved(pixels)).tolist() == [[200, 100, 0]]
    assert loaded(saved(np.array([[7, 9]], np.uint8), transparency=9)).tolist() == [[7, 0]]


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
def test_a_jpeg_gives_its_full_decode(mode):
    smooth = np.tile(np.arange(256, dtype=np.uint8), (16, 1))
    film = load_film(saved(Image.fromarray(smooth).convert(mode), "JPEG", quality=95))
    assert film.pixels.mode == "L"
    assert np.abs(array_of(film.pixels).astype(int) - smooth).max() <= 2


@pytest.mark.parametrize("format", ["PNG", "JPEG", "TIFF", "WEBP"])
def test_exif_rotation_is_undone_once(format):
    exif = Image.Exif()
    exif[0x0112] = 6
    film = load_film(saved(GREY, format, exif=exif))
    assert np.array_equal(array_of(film.pixels), np.rot90(loaded(saved(GREY, format)), -1))
    assert "EXIF orientation 6" in film.rule


def test_a_malformed_exif_tag_does_not_stop_the_turn():
    exif = Image.Exif()
    exif.update({0x0112: 3, 0x011A: 72.0})
    # Renumbered as the description, which is text, the resolution has the wrong type.
    file = saved(GREY, exif=exif.tobytes().replace(b"\x01\x1a", b"\x01\x0e"))
    assert np.array_equal(loaded(file), np.rot90(GREY, 2))


def test_the_real_films_load_as_the_grey_that_the_authors_sent(shared_data):
    modes = set()
    for path in (shared_data / "datasets" / "nih" / "images").glob("*.png"):
        with Image.open(path) as image:
            modes.add(image.mode)
            assert np.array_equal(loaded(path.read_bytes()), image.convert("L"))
    assert modes == {"L", "RGBA"}


REFUSED = {
    "not an image": b"",
    "damaged": saved(GREY)[:200],
    "DICOM": bytes(128) + b"DICM",
    "20000x1 has a side over": png(20_000, 1),
    "9000x9000": png(9000, 9000),
    "over the limit": png(100_000, 100_000),
    "several frames": saved(GREY, "TIFF", save_all=True, append_images=[Image.new("L", (2, 2))]),
    "not finite": saved(np.array([[0, np.nan]], np.float32), "TIFF"),
    "LAB colour": saved(Image.new("LAB", (2, 2)), "TIFF"),
    "lose most of its levels": deep_colour(16),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_an_unusable_file_is_refused_with_its_cause(cause):
    with pytest.raises(BadInput, match=cause):
        load_film(REFUSED[cause])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("format", ["PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP"])
@given(place=st.integers(0, 200), byte=st.integers(0, 255))
def test_a_damaged_file_loads_whole_or_is_refused(format, place, byte):
    file = bytearray(saved(GREY, format))
    file[place] = byte
    try:
        pixels = load_film(bytes(file)).pixels
    except BadInput:
        return
    assert len(pixels.data) == pixels.width * pixels.height * len(pixels.mode)
