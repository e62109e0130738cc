"""The store's peers. Runs in .venv-bench: `python store_peers.py ACTION FOLDER FILE`."""

import json
import sys
import time

REPEATS = 5


def dspy_cache(folder):
    from dspy.clients.cache import Cache

    return Cache(True, False, folder, disk_size_limit_bytes=1 << 40)


def dspy_request(call):
    messages = [{"role": "user", "content": call["prompt"]}]
    return {
        "model": call["model"],
        "messages": messages,
        "temperature": call["temperature"],
        "rollout_id": call["draw"],
    }


def plain_key(call):
    from hashlib import sha256

    return sha256("{model}\0{temperature}\0{draw}\0{prompt}".format_map(call).encode()).digest()


def read(path):
    with open(path, "rb") as file:  # noqa: PTH123 - pathlib would count as the peer's start-up
        yield from map(json.loads, file)


def rate(lookup, calls):
    """Lookups a second, in the best of several passes."""

    def once():
        start = time.perf_counter()
        for call in calls:
            if lookup(call) is None:
                raise LookupError("the peer missed a call that it was given")
        return time.perf_counter() - start

    return len(calls) / min(once() for _ in range(REPEATS))


def fill_dspy(folder, path):
    cache = dspy_cache(folder)
    for call in read(path):
        cache.put(dspy_request(call), call["response"] or "")
    cache.disk_cache.close()


def first_dspy(folder, path):
    print(len(dspy_cache(folder).get(dspy_request(next(read(path))))))


def look_up_dspy(folder, path):
    cache = dspy_cache(folder)
    print(rate(lambda call: cache.get(dspy_request(call)), list(read(path))))


def look_up_lmdb(folder, path):
    import lmdb

    calls, database = list(read(path)), lmdb.open(folder, map_size=1 << 32)
    with database.begin(write=True) as writing:
        for call in calls:
            writing.put(plain_key(call), (call["response"] or "").encode())
    with database.begin() as reading:
        print(rate(lambda call: reading.get(plain_key(call)).decode(), calls))


def look_up_dict(_, path):
    calls = list(read(path))
    replies = {plain_key(call): call["response"] or "" for call in calls}
    print(rate(lambda call: replies[plain_key(call)], calls))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
