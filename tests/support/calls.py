"""Small requests, and a search of everything that an archive holds."""

from reread.store.archive import Archive
from reread.store.records import Request, user_message


def question(prompt="Which drug?", model="small", image=None, deployment=None, **settings):
    return Request(model, [user_message(prompt, image)], {"temperature": 0, **settings}, deployment)


def in_turn(*answers):
    """A script for fake_provider that gives these answers in order, and then the last for ever."""
    remaining = list(answers)
    return lambda prompt: remaining.pop(0) if len(remaining) > 1 else remaining[0]


def everything_in(root):
    """Every file's bytes, and every call decompressed."""
    archive = Archive(root)
    calls = [repr(call) for store in (archive.public, archive.gated) for call in store.calls()]
    files = [path.read_bytes().decode("latin-1") for path in root.rglob("*") if path.is_file()]
    return "\n".join(calls + files)
