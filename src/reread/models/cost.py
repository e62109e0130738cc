"""Prices, estimates, and the account that a run keeps of its calls."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Annotated

from msgspec import Meta, Struct

from reread.errors import BadInput, Stopped
from reread.schema import Settings
from reread.store.records import Reply, Request, Usage

CHARACTERS_PER_TOKEN = 4
TOKENS_PER_IMAGE = 1100
TOKENS_PER_REPLY = 500
"""Assumed where a request sets no limit on its reply."""


class Price(Settings, frozen=True, kw_only=True):
    """Per million tokens, in any one currency. Reasoning is billed as output."""

    input: Annotated[float, Meta(ge=0)]
    output: Annotated[float, Meta(ge=0)]

    def of(self, usage: Usage) -> float:
        return (usage.input * self.input + (usage.output + usage.reasoning) * self.output) / 1e6


def estimate(request: Request) -> Usage:
    """A rough count that needs no tokeniser, with the reply at its longest."""
    parts = request.parts
    characters = sum(len(str(part.get("text", part))) for part in parts if "image" not in part)
    images = sum("image" in part for part in parts)
    limit = request.settings.get("max_tokens", request.settings.get("max_completion_tokens"))
    return Usage(
        input=-(-characters // CHARACTERS_PER_TOKEN) + images * TOKENS_PER_IMAGE,
        output=limit if isinstance(limit, int) and limit > 0 else TOKENS_PER_REPLY,
    )


class Spent(Struct):
    made: int = 0
    reused: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    """None where no price was given."""
    saved: float | None = None
    legacy: int = 0
    """Reused replies that came from a legacy cache."""
    legacy_repeats: int = 0
    """Those of them that stood in for a later draw, and so are no fresh sample."""

    def summary(self) -> str:
        made, reused = f"{self.made:,} calls made", f"{self.reused:,} reused"
        if self.input_tokens or self.output_tokens:
            made += f" ({self.input_tokens:,} tokens in, {self.output_tokens:,} out)"
        text = f"{made}, {reused}."
        if self.cost is not None:
            text += f" Spent {self.cost:,.4f}; the archive saved {self.saved:,.4f}."
        if self.legacy:
            text += f" {self.legacy:,} came from legacy caches."
        if self.legacy_repeats:
            text += (
                f" {self.legacy_repeats:,} of those were repeats served the same legacy reply "
                "again, so they measure no noise."
            )
        return text


def total_spent(parts: Sequence[Spent]) -> Spent:
    sums = {}
    for name in Spent.__struct_fields__:
        if known := [value for part in parts if (value := getattr(part, name)) is not None]:
            sums[name] = sum(known)
    return Spent(**sums)


class Account:
    """Thread-safe."""

    def __init__(self, prices: Mapping[str, Price], budget: float | None) -> None:
        self.spent = Spent(cost=0.0, saved=0.0) if prices else Spent()
        self._prices = prices
        self._budget = budget
        self._reserved: list[float] = []
        self._changed = threading.Condition()

    def made(self, request: Request, reply: Reply) -> None:
        usage = reply.usage or Usage()
        with self._changed:
            self.spent.made += 1
            self.spent.input_tokens += usage.input
            self.spent.output_tokens += usage.output + usage.reasoning
            if self.spent.cost is not None:
                self.spent.cost += self._cost(request, reply)

    def reused(self, request: Request, reply: Reply, legacy: bool, repeat: bool) -> None:
        with self._changed:
            self.spent.reused += 1
            self.spent.legacy += legacy
            self.spent.legacy_repeats += repeat
            if self.spent.saved is not None:
                self.spent.saved += self._cost(request, reply)

    @contextmanager
    def reserving(self, request: Request) -> Iterator[None]:
        """Holds a call's estimated cost while it is in flight, so parallel calls cannot overrun."""
        if self._budget is None:
            yield
            return
        if request.model not in self._prices:
            raise BadInput(f"a budget needs a price for the model {request.model!r}")
        with self._holding(self._prices[request.model].of(estimate(request)), self._budget):
            yield

    @contextmanager
    def _holding(self, amount: float, budget: float) -> Iterator[None]:
        with self._changed:
            while not self._has_room(self.spent.cost or 0, self._reserved, amount, budget):
                self._changed.wait()
            self._reserved.append(amount)
        try:
            yield
        finally:
            with self._changed:
                self._reserved.remove(amount)
                self._changed.notify_all()

    @staticmethod
    def _has_room(spent: float, reserved: list[float], amount: float, budget: float) -> bool:
        """False if calls in flight may yet leave room."""
        fits = spent + sum(reserved) + amount <= budget
        if not (fits or reserved):
            raise Stopped(
                f"the budget of {budget:g} is used up: {spent:.4f} spent, and the "
                f"next call may cost {amount:.4f}. Run again to resume."
            )
        return fits

    def _cost(self, request: Request, reply: Reply) -> float:
        price = self._prices.get(request.model)
        if price is None:
            return 0.0
        output = -(-len(reply.text or "") // CHARACTERS_PER_TOKEN)
        return price.of(reply.usage or Usage(estimate(request).input, output))
