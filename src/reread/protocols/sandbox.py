"""The part of Jinja that wording may use, bounded in time and memory.

Jinja's sandbox keeps a template from running code, but not from looping for ever or building a
huge string. So there are no calls, macros, assignments or arithmetic, and no filter that makes
text longer: all growth is output, which is counted, and loops and filters are timed.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from time import monotonic, thread_time
from typing import Any, NamedTuple

import jinja2
from jinja2 import meta, nodes
from jinja2.runtime import Context, LoopContext
from jinja2.sandbox import SandboxedEnvironment
from msgspec import Struct

from reread.cohorts.case import Field
from reread.errors import BadInput
from reread.schema import not_one_of

MAX_TEMPLATE_CHARACTERS = 20_000
MAX_PROMPT_CHARACTERS = 2_000_000
MAX_PROMPT_SECONDS = 2

ATTRIBUTES = (
    *("letter", "text"),  # of an option
    *("key", "label", "value", "unit"),  # of a field
    *("speaker", "rank", "answer", "confidence", "round", "own", "scripted"),  # of a turn
    *("index", "first", "last"),  # of a loop
)

_SYNTAX = (
    *(nodes.Output, nodes.TemplateData, nodes.Name, nodes.Const, nodes.List),
    *(nodes.Getattr, nodes.Getitem, nodes.Slice, nodes.Neg, nodes.Filter),
    *(nodes.If, nodes.For, nodes.CondExpr, nodes.Compare, nodes.Operand),
    *(nodes.And, nodes.Or, nodes.Not),
)
_TAG_ON_ITS_OWN_LINE = re.compile(r"^[ \t]*(\{%[^%\n]*?)(-?%\})[ \t]*\n", re.MULTILINE)
_HAVE_PARTS = (Struct, LoopContext)
_UNTIMED_SECONDS = 0.05
_BUDGET = "budget of this prompt"  # not a name that a template can spell

_MAX_RECENT = 512
_recent: dict[tuple[Any, ...], str] = {}


class Budget:
    """What one prompt may spend, all its phrases together."""

    def __init__(self) -> None:
        self._characters = MAX_PROMPT_CHARACTERS
        self._untimed_until = monotonic() + _UNTIMED_SECONDS
        self._deadline = 0.0

    def spend(self, characters: int) -> None:
        self._characters -= characters
        if self._characters < 0:
            raise BadInput(f"longer than the limit of {MAX_PROMPT_CHARACTERS:,} characters")

    def check_time(self) -> None:
        """Only CPU time is fair on a busy machine, but reading it is too slow to do always."""
        if monotonic() < self._untimed_until:
            return
        self._deadline = self._deadline or thread_time() + MAX_PROMPT_SECONDS
        if thread_time() > self._deadline:
            raise BadInput(f"takes longer than the limit of {MAX_PROMPT_SECONDS} seconds to fill")


class Template(NamedTuple):
    source: str
    compiled: jinja2.Template
    names: tuple[str, ...]
    """The variables and phrases that it uses."""
    parts: frozenset[str]
    """The parts of them that it reads, such as `.rank`."""

    def fill(self, values: Mapping[str, Any], budget: Budget) -> str:
        """Arms and rounds ask for the same text of one case again and again, so it is kept."""
        key = (self.source, *(_frozen(values[name]) for name in self.names))
        text = _recent.get(key)
        if text is not None:
            budget.spend(len(text))
            return text
        text = self._generate(values, budget)
        if len(_recent) >= _MAX_RECENT:
            _recent.clear()
        if len(text) <= MAX_TEMPLATE_CHARACTERS:
            _recent[key] = text
        return text

    def _generate(self, values: Mapping[str, Any], budget: Budget) -> str:
        budget.check_time()
        context = self.compiled.new_context({**values, _BUDGET: budget}, shared=True)
        pieces, length = [], 0
        try:
            for piece in self.compiled.root_render_func(context):
                pieces.append(piece)
                length += len(piece)
                if length > MAX_PROMPT_CHARACTERS:
                    break
        except (jinja2.TemplateError, AttributeError, TypeError, ValueError, OverflowError) as why:
            raise BadInput(f"cannot be filled: {why}") from None
        budget.spend(length)
        return "".join(pieces).strip("\n")


def _frozen(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value


def _words(text: object, count: int) -> str:
    return " ".join(str(text).split()[:count])


def _pick(fields: Iterable[Field], *keys: str) -> list[Field]:
    by_key = {field.key: field for field in fields}
    return [by_key[key] for key in keys if key in by_key]


def _section(text: str, *headings: str) -> str:
    for heading in headings:
        if found := re.search(re.escape(heading), text, re.IGNORECASE):
            return text[found.end() :].lstrip()
    return text


@jinja2.pass_context
def _timed_loop(context: Context, items: Sequence[Any]) -> Iterator[Any]:
    budget = context[_BUDGET]
    for item in items:
        budget.check_time()
        yield item


def _timed_filter(function: Callable[..., Any]) -> Callable[..., Any]:
    @jinja2.pass_context
    def timed(context: Context, *arguments: Any) -> Any:
        context[_BUDGET].check_time()
        return function(*arguments)

    return timed


class _Environment(SandboxedEnvironment):
    def getattr(self, obj: Any, attribute: str) -> Any:
        """Stricter than the sandbox's own, and quicker: only ATTRIBUTES get this far."""
        if isinstance(obj, _HAVE_PARTS):
            return getattr(obj, attribute)
        return self.undefined(obj=obj, name=attribute)


_FILTERS: dict[str, Callable[..., Any]] = {
    **{name: jinja2.filters.FILTERS[name] for name in ("lower", "upper", "capitalize", "trim")},
    "length": len,
    "words": _words,
    "pick": _pick,
    "section": _section,
}
_ENVIRONMENT = _Environment(undefined=jinja2.StrictUndefined, optimized=False)
_ENVIRONMENT.filters = {name: _timed_filter(function) for name, function in _FILTERS.items()}
_ENVIRONMENT.filters["timed"] = _timed_loop
_ENVIRONMENT.globals.clear()


@lru_cache(maxsize=4096)
def compile_template(source: str) -> Template:
    if len(source) > MAX_TEMPLATE_CHARACTERS:
        raise BadInput(f"longer than the limit of {MAX_TEMPLATE_CHARACTERS:,} characters")
    try:
        # Such a line prints nothing. Its line end moves into the tag, so line numbers hold.
        tree = _ENVIRONMENT.parse(_TAG_ON_ITS_OWN_LINE.sub("\\1\n\\2", source))
        for node in tree.find_all(nodes.Node):
            _check(node)
        for loop in list(tree.find_all(nodes.For)):
            loop.iter = nodes.Filter(loop.iter, "timed", [], [], None, None, lineno=loop.lineno)
        names = tuple(sorted(meta.find_undeclared_variables(tree)))
        parts = frozenset(f".{node.attr}" for node in tree.find_all(nodes.Getattr))
        return Template(source, _ENVIRONMENT.from_string(tree), names, parts)
    except jinja2.TemplateSyntaxError as error:
        raise BadInput(f"line {error.lineno}: {error.message}") from None
    except ValueError:
        raise BadInput("holds a number that is too long") from None
    except RecursionError, SyntaxError:  # Python itself limits how deep blocks may nest
        raise BadInput("nested too deeply") from None


def _check(node: nodes.Node) -> None:
    line = f"line {node.lineno}: " if node.lineno else ""
    if not isinstance(node, _SYNTAX) or (isinstance(node, nodes.Name) and node.name == "self"):
        raise BadInput(
            f"{line}wording cannot use Jinja's {type(node).__name__}; "
            "it has names, filters, comparisons, {% if %} and {% for %}"
        )
    if isinstance(node, nodes.Filter) and node.name not in _FILTERS:
        raise BadInput(f"{line}the filter {not_one_of(node.name, _FILTERS)}")
    if isinstance(node, nodes.Getattr) and node.attr not in ATTRIBUTES:
        raise BadInput(f"{line}the part {not_one_of(node.attr, ATTRIBUTES)}")
    if isinstance(node, nodes.Getitem) and not _is_position(node.arg):
        raise BadInput(f"{line}square brackets take a position or a range, as in [0] or [:3]")
    if isinstance(node, nodes.List) and not all(isinstance(i, nodes.Const) for i in node.items):
        raise BadInput(f"{line}a list may hold only numbers and quoted text")


def _is_position(node: nodes.Node) -> bool:
    is_number = isinstance(node, nodes.Const) and isinstance(node.value, int)
    return is_number or isinstance(node, nodes.Slice | nodes.Neg)
