"""The permission to make calls and to write, and its terms."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from reread.models.cost import Price

Provider = Literal["gemini", "openai"]


class Live(Struct, frozen=True, kw_only=True):
    """Holds no URL and no key: those come from the environment of whoever records."""

    providers: Mapping[tuple[str, str | None], Provider] = {}
    """By (model, deployment)."""
    may_call: bool = True
    """False: it may only file what is stored already, and a missing call is a Miss."""
    concurrency: int = 8
    prices: Mapping[str, Price] = {}
    budget: float | None = None
    gated: bool = False
    attested: bool = False
    served: Mapping[str, str] = {}
    """Versions that the run has already used, as `Caller.served` gave them."""
