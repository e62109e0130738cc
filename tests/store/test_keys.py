import json
from io import BytesIO

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from reread.errors import BadInput
from reread.store.canonical import call_key, canonical_json, decode_json, reply_digest
from reread.store.conflicts import distinct
from reread.store.pixels import Pixels
from reread.store.records import Message, Reply, Request, Usage
from tests.support.stores import ask, noise

any_text = st.text(st.characters(exclude_categories=()))
json_values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | any_text,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(), inner, max_size=4),
)


def saved(image, form="PNG", **options):
    file = BytesIO()
    image.save(file, form, **options)
    return file.getvalue()


def test_digests_are_those_that_format_1_gives():
    # Each is `printf ... | sha256sum` of the bytes that docs/format.md describes.
    assert (
        call_key(ask("Fièvre?\n"), 2)
        == "61896b6fb03ad1f8210034850e1f2562a95aa69ad38afb163bc094f76d1fcc44"
    )
    assert (
        reply_digest(Reply("B", usage=Usage(3, 1)))
        == "02206980bf3c1c2224b08c8f92bb9af940467ef135c3e82d5bc2a03c1ef306f7"
    )
    assert (
        Pixels("L", 2, 1, b"ab").digest
        == "c8b654c187d00d9f73b43a469a4cfb8bb8b14001ff0ba9caa3e8056ebf3da3ad"
    )


def test_everything_that_a_model_sees_changes_the_key():
    plain = ask("p")
    requests = [
        plain,
        ask("p "),
        ask("p", model="large"),
        ask("p", temperature=0.7),
        ask("p", thinking_budget=0),
        ask("p", thinking_budget=512),
        ask("p", never_heard_of=True),
        ask("p", image=noise(1).digest),
        ask("p", image=noise(2).digest),
        msgspec.structs.replace(plain, deployment="second server"),
        msgspec.structs.replace(plain, settings={}),
        msgspec.structs.replace(plain, messages=[Message("system", [{"text": "p"}])]),
    ]
    keys = {call_key(request, draw) for request in requests for draw in (0, 1)}
    assert len(keys) == 2 * len(requests)


def test_the_order_of_settings_and_the_spelling_of_zero_do_not():
    one = Request("m", [], {"seed": 1, "temperature": -0.0, "extra": {"a": 1.0, "b": (2,)}})
    two = Request("m", [], {"extra": {"b": [2], "a": 1}, "temperature": 0, "seed": 1})
    assert call_key(one, 0) == call_key(two, 0)


@given(json_values)
def test_canonical_json_is_one_line_that_decodes_to_itself(value):
    data = canonical_json(value)
    assert b"\n" not in data
    assert b"\t" not in data
    assert canonical_json(decode_json(data, object)) == data
    assert canonical_json(json.loads(json.dumps(value))) == data


@given(st.dictionaries(st.text(), st.text() | st.integers() | st.floats(1e-300, 0.9)))
def test_canonical_json_is_spelt_as_pythons_json_spells_it(value):
    spelt = json.dumps(value, ensure_ascii=False, sort_keys=True, separators=(",", ":")).encode()
    assert canonical_json(value) == spelt
    assert canonical_json([value, "\ud83e"]) == b'[%s,"\\ud83e"]' % spelt


def test_half_a_surrogate_pair_is_escaped_and_two_halves_join():
    assert canonical_json("a\ud83e") == b'"a\\ud83e"'
    assert decode_json(b'{"text":"a\\ud83e"}', Reply).text == "a\ud83e"
    assert canonical_json("\ud83e" + "\ude7a") == canonical_json("🩺")


@pytest.mark.parametrize("value", [float("nan"), [float("inf")], json.loads("[" * 200 + "]" * 200)])
def test_what_json_cannot_hold_is_refused(value):
    with pytest.raises(BadInput):
        canonical_json(value)


@pytest.mark.parametrize("data", [b"", b"NaN", b"[" * 100_000, b'"\xff"', b"1" * 5000 + b"x"])
def test_decoding_fails_in_one_way(data):
    with pytest.raises(msgspec.DecodeError):
        decode_json(data, object)


@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA", "I;16"])
def test_pixels_survive_png_exactly(mode):
    assert Pixels.decode(noise(1, mode).png()) == noise(1, mode)


def test_an_image_is_its_pixels_and_not_its_file():
    image = Image.frombytes("L", (8, 8), noise(1).data)
    files = {saved(image, compress_level=0), saved(image, compress_level=9), saved(image, "TIFF")}
    assert len(files) == 3
    assert {Pixels.decode(file).digest for file in files} == {noise(1).digest}
    image.putpixel((0, 0), image.getpixel((0, 0)) ^ 1)
    assert Pixels.decode(saved(image)).digest != noise(1).digest
    assert Pixels("L", 4, 16, noise(1).data).digest != noise(1).digest


def test_a_palette_counts():
    image, digests = Image.new("P", (2, 2)), set()
    for colour in ([255, 0, 0], [0, 255, 0]):
        image.putpalette(colour)
        digests.add(Pixels.decode(saved(image)).digest)
    assert len(digests) == 2


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        (lambda: b"%!PS-Adobe-3.0 EPSF-3.0", "not an image"),
        (lambda: noise(1).png()[:70], "damaged"),
        (lambda: saved(Image.new("1", (7000, 7000))), "40,000,000 pixels"),
        (lambda: saved(Image.new("F", (2, 2)), "TIFF"), "mode F"),
    ],
)
def test_an_unusable_image_is_refused_with_its_cause(file, cause):
    with pytest.raises(BadInput, match=cause):
        Pixels.decode(file())


def with_body(text, **body):
    return Reply(text, body=json.dumps(body))


def tool_call(arguments, call_id):
    call = {"id": call_id, "function": {"name": "dose", "arguments": arguments}}
    return with_body(None, choices=[{"message": {"tool_calls": [call]}}])


def test_replies_that_differ_only_in_what_is_volatile_do_not_conflict():
    replies = [Reply("B", origin="import"), with_body("B", id="x"), with_body("B", id="y")]
    assert distinct(replies) == distinct(replies[::-1]) == [replies[1]]
    assert len(distinct([tool_call("1", "x"), tool_call("1", "y")])) == 1


@pytest.mark.parametrize(
    "replies",
    [
        [Reply("B"), Reply("B ")],
        [Reply(None), Reply("")],
        [Reply("B"), Reply("B", ending="truncated")],
        [tool_call("1", "x"), tool_call("2", "x")],
        [Reply(None, body=f"data: {tool_call(n, 'x').body}\r\n\r\ndata: [DONE]") for n in "12"],
        [with_body(None, data=[{"embedding": [value]}]) for value in (0.1, 0.2)],
        [
            with_body("A", choices=[{"message": {"content": c}} for c in two])
            for two in ("AB", "AC")
        ],
    ],
)
def test_replies_that_say_different_things_conflict(replies):
    assert distinct(replies) == replies
