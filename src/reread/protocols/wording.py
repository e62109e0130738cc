"""A study's wording: named templates, any of which may use another as a phrase."""

from collections.abc import Collection, Mapping
from typing import Any

from reread.errors import BadInput, mistakes_in
from reread.protocols.sandbox import Budget, Template, compile_template
from reread.schema import not_one_of

MAX_PHRASE_DEPTH = 16


class Wording:
    def __init__(self, templates: Mapping[str, str]) -> None:
        self._templates: dict[str, Template] = {}
        for key, source in templates.items():
            with mistakes_in(f"wording.{key}"):
                self._templates[key] = compile_template(source)

    def __contains__(self, key: str) -> bool:
        return key in self._templates

    def overridden(self, templates: Mapping[str, str]) -> Wording:
        if not templates:
            return self
        merged = Wording(templates)
        merged._templates = self._templates | merged._templates
        return merged

    def check(
        self, key: str, variables: Collection[str], must_use: Collection[str] = ()
    ) -> set[str]:
        """Refuses a missing key or an unknown name. Returns the names and `.parts` it uses."""
        if key not in self:
            raise BadInput(f"wording.{key}: missing; this arm needs it")
        used = {key}
        self._walk((key,), variables, used)
        for name in must_use:
            if name not in used:
                raise BadInput(f"wording.{key}: never uses {name!r}, so no model would see it")
        return used

    def sources(self, keys: Collection[str]) -> list[str]:
        return [template.source for key, template in self._templates.items() if key in keys]

    def render(self, key: str, variables: Mapping[str, Any]) -> str:
        """Fills a key that has been checked against these variables: hashable, or lists of such."""
        return self._fill(key, dict(variables), Budget())

    def _walk(self, path: tuple[str, ...], variables: Collection[str], used: set[str]) -> None:
        place = "wording." + " > ".join(path)
        if len(path) > MAX_PHRASE_DEPTH:
            raise BadInput(f"{place}: phrases nest deeper than the limit of {MAX_PHRASE_DEPTH}")
        template = self._templates[path[-1]]
        used |= template.parts
        for name in template.names:
            if name not in variables:
                if name in path:
                    raise BadInput(f"{place}: uses {name!r}, which leads back here")
                if name not in self:
                    choices = [*variables, *(key for key in self._templates if key not in path)]
                    raise BadInput(f"{place}: the name {not_one_of(name, choices)}")
                if name not in used:
                    self._walk((*path, name), variables, used)
            used.add(name)

    def _fill(self, key: str, values: dict[str, Any], budget: Budget) -> str:
        template = self._templates[key]
        for name in template.names:
            if name not in values:
                values[name] = self._fill(name, values, budget)
        try:
            return template.fill(values, budget)
        except BadInput as error:  # not mistakes_in, which costs as much as a short template
            raise BadInput(f"wording.{key}: {error}") from None
