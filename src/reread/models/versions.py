"""Keeps one run from mixing two models that answer to the same name."""

from collections.abc import Mapping

from reread.errors import RereadError
from reread.store.records import Reply, Request

REROUTED = {"gemini-2.5-flash": ("2026-12-01", "gemini-3.5-flash-lite")}
"""Names that Google reportedly answers with another model: since when, and which."""


class MixedVersions(RereadError):
    """One model name stood for two models."""


class Versions:
    def __init__(self, served: Mapping[str, str]) -> None:
        self.served = dict(served)
        self._undated: set[str] = set()
        self._rerouted: set[str] = set()

    def admit(self, request: Request, reply: Reply) -> None:
        name = served_name(request)
        if reply.served_model is None:
            if reply.origin:
                self._undated.add(name)
                self._refuse_gap_filling(request)
        else:
            self.admit_version(name, reply.served_model)

    def admit_version(self, name: str, version: str) -> None:
        if (first := self.served.setdefault(name, version)) != version:
            raise MixedVersions(
                f"this run has replies from {first!r} under the name {name!r}, and now one from "
                f"{version!r}. Serve the first version again, or give the model a new "
                "`deployment` label to record every call afresh."
            )

    def admit_call_to_google(self, request: Request) -> None:
        """Imported replies name no version, so only the table can tell that it has changed."""
        if request.model in REROUTED:
            self._rerouted.add(served_name(request))
            self._refuse_gap_filling(request)

    def _refuse_gap_filling(self, request: Request) -> None:
        if served_name(request) in self._undated and served_name(request) in self._rerouted:
            since, successor = REROUTED[request.model]
            raise MixedVersions(
                f"since {since}, {request.model!r} is reportedly answered by {successor!r}, so new "
                "calls cannot be mixed with imported replies. Ask for that model by its own name, "
                "or use a `deployment` label to record every call afresh."
            )


def served_name(request: Request) -> str:
    return f"{request.model}@{request.deployment}" if request.deployment else request.model
