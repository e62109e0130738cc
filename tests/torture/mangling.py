"""Ways to spoil a document, and to sign an archive again so that its checksums hide it."""

import json
import re

from reread.store.canonical import digest
from reread.store.checksums import CHECKSUMS, format_checksums, read_checksums
from reread.store.files import file_digest
from tests.support.documents import places

PATHS = ["../bait", "../../../bait", "/bait", ".git/config", "Makefile", ".", "gated", "a" * 5000]
ODD_VALUES = [
    *(None, True, False, 0, -1, 2, 99, 2**31, 2**63, 10**400, 0.5, -1e308, 1e308),
    *("", " ", "x", "\0", "\n", "\ud83e", "\x1b[2J", "0" * 64, "'; --", "{{ 1/0 }}", "{%", "%s {}"),
    *([], [[]], [None], ["x"], [0] * 5000, {}, {"": None}, {"x": {"x": 1}}, *PATHS),
]
ODD_BYTES = [b"\0", b"\xff", b"\n", b"\r", b"\t", b'"', b"\\", b"9" * 5000, b"[" * 5000, b"NaN"]


def mangle_value(document, chance):
    """Changes one place, mostly keeping its type, so as to get past the first check."""
    found = list(places(document))
    container, name = chance.choice(found)
    alike = [each for each in ODD_VALUES if type(each) is type(container[name])]
    strangers = [box[key] for box, key in found if type(box[key]) is type(container[name])]
    luck, was = chance.random(), repr(container[name])[:60]
    if luck < 0.15:
        del container[name]
        return f"{name}: {was} removed"
    if luck < 0.25 and isinstance(container, dict):
        other = chance.choice([each for each in ODD_VALUES if isinstance(each, str)])
        container[other] = container[name] if luck < 0.2 else container.pop(name)
        return f"{name}: also or only as {other[:60]!r}"
    chosen = chance.choice(
        chance.choice([alike or ODD_VALUES, alike or ODD_VALUES, strangers, ODD_VALUES])
    )
    container[name] = json.loads(json.dumps(chosen))
    return f"{name}: {was} -> {repr(chosen)[:60]}"


def mangle_bytes(data, chance):
    start = chance.randrange(len(data) + 1)
    end = start + chance.choice([0, 1, 4, 40, len(data)])
    piece = chance.choice([b"", chance.randbytes(4), data[start:end] * 2, *ODD_BYTES])
    return data[:start] + piece + data[end:]


def mangle_json(data, chance):
    if chance.random() < 0.1:
        return mangle_bytes(data, chance)
    document = json.loads(data)
    print(mangle_value(document, chance))
    return json.dumps(document).encode()


def mangle_lines(data, chance, mangle=mangle_json):
    lines = data.splitlines() or [b'{"case":"x"}']
    at, luck = chance.randrange(len(lines)), chance.random()
    if luck < 0.15:
        lines.insert(chance.randrange(len(lines)), lines[at] if luck < 0.05 else lines.pop(at))
    elif luck < 0.2:
        del lines[at]
    else:
        lines[at] = mangle(lines[at], chance)
    return b"".join(line + b"\n" for line in lines)


def as_toml(table):
    return "".join(f"{_toml(name)} = {_toml(value)}\n" for name, value in table.items())


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(k)} = {_toml(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return "nan" if value is None else json.dumps(value)


def forge(root, name, data):
    """Puts `data` in a file, and its digest in every lock and list that held the old one."""
    path = root / name
    old = file_digest(path).encode() if path.exists() else None
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    tier, relative = (root / "gated", name[6:]) if name.startswith("gated/") else (root, name)
    relist(tier, {relative: digest(data)})
    holders = (
        path for path in root.rglob("*") if path.name.endswith(("y.lock", "n.lock", ".digest"))
    )
    for holder in holders if old else ():
        before = holder.read_bytes()
        # Two empty files have one digest, so a lock's list of files is changed by name.
        named = re.escape(b'"%s": "' % relative.encode()) if name.endswith(".jsonl") else b""
        after = re.sub(b"(%s)%s" % (named, old), b"\\g<1>" + digest(data).encode(), before)
        if after != before:
            forge(root, holder.relative_to(root).as_posix(), after)


def relist(tier, written, removed=()):
    """Like `update_checksums`, less its checks on names."""
    listed = {name: each for name, each in read_checksums(tier).items() if name not in removed}
    (tier / CHECKSUMS).write_bytes(format_checksums(listed | written))
