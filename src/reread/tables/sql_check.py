"""Refuses SQL that is anything but one repeatable query over the rows."""

import json
import re
from collections.abc import Iterator
from typing import Any

from reread.errors import BadInput
from reread.tables.sandbox import SANDBOX

TABLE_FUNCTIONS = ("unnest", "range", "generate_series", "json_each", "json_tree")
UNREPEATABLE = re.compile(
    r"random|setseed|gen_random_uuid|uuid(v\d)?|now|today|age|ago|localtime(stamp)?|version|stats"
    r"|(get_)?current_\w+|(txid|transaction|pg)_\w+|getenv|getvariable|(next|set|curr)val"
    r"|sleep_ms|write_log|json_serialize_\w+|(approx|reservoir)_\w+"
)
CLOCK_KEYWORD = re.compile(r"current_(date|time|timestamp)|localtime(stamp)?")


def sources_read(sql: str) -> list[str]:
    """The names that a permitted query reads from."""
    text = SANDBOX.execute(
        "SELECT json_serialize_sql(?, skip_null := true, skip_empty := true)", sql
    ).rows[0][0]
    try:
        tree = json.loads(text)
    except RecursionError:
        raise BadInput("the SQL is nested too deeply") from None
    if tree.get("error_type") == "parser":
        raise BadInput(tree["error_message"])
    if tree["error"] or len(tree.get("statements", ())) != 1:
        raise BadInput("only a single SELECT is allowed; give PIVOT its values with IN")
    names = []
    for node, defined in _nodes(tree):
        if refused := _refused(node):
            raise BadInput(f"{refused} is not allowed: a table may depend on its rows alone")
        if node.get("type") == "BASE_TABLE" and node["table_name"].lower() not in defined:
            names.append(node["table_name"])
    return list(dict.fromkeys(names))


def _nodes(tree: Any) -> Iterator[tuple[dict[str, Any], set[str]]]:
    """Each node of the syntax tree, with the names that WITH has defined where it stands."""
    pending: list[tuple[Any, set[str]]] = [(tree, set())]
    while pending:
        node, defined = pending.pop()
        inside = []
        if isinstance(node, dict):
            yield node, defined
            if "cte_name" in node:  # a recursive one sees itself
                defined = defined | {node["cte_name"].lower()}
            for entry in node.pop("cte_map", {}).get("map", ()):
                inside.append((entry["value"], defined))
                defined = defined | {entry["key"].lower()}
            node = node.values()
        inside += [(child, defined) for child in node if isinstance(child, dict | list)]
        pending += reversed(inside)


def _refused(node: dict[str, Any]) -> str | None:
    kind = node.get("type")
    if kind == "TABLE_FUNCTION":
        name = node["function"]["function_name"]
        return None if name.lower() in TABLE_FUNCTIONS else f"{name}()"
    if kind == "BASE_TABLE" and len(path := node["qualified_name"]["path"]) > 1:
        return ".".join(path)
    if kind == "COLUMN_REF" and CLOCK_KEYWORD.fullmatch(node["column_names"][0].lower()):
        return str(node["column_names"][0])
    if UNREPEATABLE.fullmatch(node.get("function_name", "").lower()):
        return f"{node['function_name']}()"
    if kind == "SHOW_REF":
        return "SHOW, DESCRIBE or SUMMARIZE"
    return "SAMPLE" if "sample" in node else None
