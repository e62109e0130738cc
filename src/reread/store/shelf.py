"""All the packs and logs of one kind, searched as one, in a time that does not grow with them."""

from array import array
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, compress
from operator import eq

from reread.errors import Damage
from reread.store.entries import MAX_KEY_BYTES, Entry
from reread.store.log import LogIndex
from reread.store.pack import PREFIX_BYTES, Pack

Source = Pack | LogIndex

_PREFIX_BITS = 8 * PREFIX_BYTES
_SLOTS_PER_ENTRY = 4
_ENTRIES_ROUTED_PER_PROBE = 8
"""Asking a pack for a key takes about as long as routing this many entries."""


class Routes:
    """From the first bits of a key to the few packs that can hold it."""

    def __init__(self, packs: Sequence[Pack], earlier: Routes | None = None) -> None:
        self.packs = set(packs)
        bits = min((_SLOTS_PER_ENTRY * sum(map(len, packs))).bit_length(), _PREFIX_BITS)
        self.shift = _PREFIX_BITS - bits
        self.slots: array[int]
        self.groups: list[tuple[Pack, ...]]
        if earlier and earlier.shift == self.shift and earlier.packs <= self.packs:
            self.slots, self.groups = earlier.slots[:], earlier.groups[:]
            packs = [pack for pack in packs if pack not in earlier.packs]
        else:
            self.slots, self.groups = array("I", [0]) * (1 << bits), [()]
        for pack in packs:
            self._add(pack)

    def _add(self, pack: Pack) -> None:
        slots, groups, shift = self.slots, self.groups, self.shift
        with_pack: dict[int, int] = {}
        for prefix in pack.prefixes:
            group = slots[prefix >> shift]
            if group not in with_pack:
                with_pack[group] = with_pack[len(groups)] = len(groups)
                groups.append((*groups[group], pack))
            slots[prefix >> shift] = with_pack[group]


class Shelf:
    """A snapshot. `damage` lists the files that might hold any key, but cannot be read."""

    def __init__(
        self,
        packs: Sequence[Pack] = (),
        logs: Sequence[LogIndex] = (),
        damage: Sequence[str] = (),
        earlier: Shelf | None = None,
    ) -> None:
        self.packs, self.logs, self.damage = tuple(packs), tuple(logs), tuple(damage)
        self.all_sources: tuple[Source, ...] = self.packs + self.logs
        self._routes: Routes | None = None
        if earlier and earlier._routes:
            same = earlier.packs == self.packs
            self._routes = earlier._routes if same else Routes(packs, earlier._routes)
        # Routes are made once searching without them has cost as much, so a first reply is quick.
        self._probes_left = sum(map(len, packs)) // _ENTRIES_ROUTED_PER_PROBE

    def sources(self, key: bytes) -> tuple[Source, ...]:
        """The packs and logs that can hold this key."""
        if routes := self._routes:
            slot = int.from_bytes(key[:PREFIX_BYTES]) >> routes.shift
            return routes.groups[routes.slots[slot]] + self.logs
        if len(self.packs) > 1 and self._probes_left >= 0:
            self._probes_left -= len(self.packs)
            if self._probes_left < 0:
                self._routes = Routes(self.packs)
        return self.all_sources

    def require_sound(self) -> None:
        if self.damage:
            raise Damage(self.damage[0])

    def values(self, key: bytes) -> list[bytes]:
        if self.damage:
            raise Damage(self.damage[0])
        found: list[bytes] = []
        for source in self.sources(key):
            found += source.values(key)
            if len(found) > 1:
                found = list(dict.fromkeys(found))
                _require_within_limit(sum(map(len, found)))
        return found

    def entries(self, key: bytes) -> list[Entry]:
        self.require_sound()
        kept: dict[bytes, Entry] = {}
        size = 0
        for source in self.sources(key):
            size += sum(entry.size for entry in source.entries(key) if entry.add_to(kept))
            _require_within_limit(size)
        return list(kept.values())

    def subjects(self, key: bytes) -> list[bytes]:
        """Those of the first pack or log that has any, since they are all the same."""
        found = next(filter(None, (source.subjects(key) for source in self.sources(key))), [])
        if not found:
            self.require_sound()
        return found

    def has(self, entry: Entry) -> tuple[bool, bool]:
        """Whether its value is here, and whether its notes are too."""
        if entry.kind == "images":
            held = bool(self.subjects(entry.key))
            return held, held
        if entry.value not in self.values(entry.key):
            return False, False
        same = (other for other in self.entries(entry.key) if other.value == entry.value)
        return True, not entry.notes or set(entry.notes) <= set(next(same).notes)

    def first(self, key: bytes, wanted: Callable[[bytes], bool]) -> bytes | None:
        """A value that the caller can recognise. Damage matters only if it may hide that one."""
        damage = list(self.damage)
        for source in self.sources(key):
            try:
                if value := next(filter(wanted, source.values(key)), None):
                    return value
            except Damage as error:
                damage.append(str(error))
        if damage:
            raise Damage(damage[0])
        return None

    def each_key(self) -> Iterator[bytes]:
        """Every key once, without holding them all."""
        self.require_sound()
        passed: set[Source] = set()
        for source in self.all_sources:
            for key in source.each_key():
                if not any(other in passed and other.holds(key) for other in self.sources(key)):
                    yield key
            passed.add(source)

    def each_entry(self) -> Iterator[Entry]:
        return (entry for key in self.each_key() for entry in self.entries(key))

    def keys_with_several_values(self) -> Iterator[tuple[bytes, list[bytes]]]:
        """In order of key. The packs' indexes say where to look, so few records are read."""
        self.require_sound()
        holders: dict[bytes, set[Source]] = defaultdict(set)
        for pack, prefix in self._repeated_prefixes():
            for place in range(*(bisect_left(pack.prefixes, prefix + step) for step in (0, 1))):
                holders[pack.key(place)].add(pack)
        for key in chain.from_iterable(log.each_key() for log in self.logs):
            holders[key].update(self.sources(key))
        decoded: Counter[Pack] = Counter()
        for key in sorted(holders):
            values: set[bytes] = set()
            for source in holders[key]:
                values.update(own := source.values(key))
                _require_within_limit(sum(map(len, values)))
                if isinstance(source, Pack):
                    decoded[source] += sum(map(len, own))
                    source.require_within_limit(decoded[source])
            if len(values) > 1:
                yield key, list(values)

    def _repeated_prefixes(self) -> Iterator[tuple[Pack, int]]:
        # A sixteenth of the keys at a time bounds the memory.
        step = 1 << (_PREFIX_BITS - 4)
        for low in range(0, 1 << _PREFIX_BITS, step):
            spans = {pack: _between(pack, low, low + step) for pack in self.packs}
            ordered = sorted(chain.from_iterable(spans.values()))
            repeated = set(compress(ordered, map(eq, ordered, ordered[1:], strict=False)))
            for pack, prefixes in spans.items():
                yield from ((pack, prefix) for prefix in repeated.intersection(prefixes))


def _require_within_limit(key_bytes: int) -> None:
    if key_bytes > MAX_KEY_BYTES:
        raise Damage(f"the replies under one key are over the limit of {MAX_KEY_BYTES >> 20} MiB")


def _between(pack: Pack, low: int, high: int) -> Sequence[int]:
    return pack.prefixes[bisect_left(pack.prefixes, low) : bisect_left(pack.prefixes, high)]
