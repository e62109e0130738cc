"""Refuses SQL that is anything but one repeatable query over the rows."""

import json
import re
from collections.abc import Iterator
from typing import Any

from reread.errors import BadInput
from reread.tables.sandbox import SANDBOX

TABLE_FUNCTIONS = ("unnest", "range", "generate_series", "json_each", "json_tree")
UNREPEATABLE = re.compile(
    r"random|setseed|gen_random_uuid|uuid(v\d)?|now|today|ago?e?|localtime(stamp)?|version|stats"
    r"|(get_)?current_\w+|(txid|transaction|pg)_\w+|getenv|getvariable|(next|set|curr)val"
    r"|sleep_ms|write_log|json_serialize_\w+|(approx|reservoir)_\w+"
)
CLOCK_KEYWORD = re.compile(r"current_(date|time|timestamp)|localtime(stamp)?")


def sources_read(sql: str) -> list[str]:
    """The names that a permitted query reads from."""
    text = SANDBOX.execute("SELECT json_serialize_sql(?, skip_null := true)", sql).rows[0][0]
    try:
        tree = json.loads(text)
    except RecursionError:
        raise BadInput("the SQL is nested too deeply") from None
    if tree.get("error_type") == "parser":
        raise BadInput(tree["error_message"])
    if tree["error"] or len(tree["statements"]) != 1:
        raise BadInput("only a single SELECT is allowed; give PIVOT its values with IN")
    nodes = list(_nodes(tree))
    for node in nodes:
        if refused := _refused(node):
            raise BadInput(f"{refused} is not allowed: a table may depend on its rows alone")
    defined = {entry["key"] for node in nodes for entry in node.get("cte_map", {}).get("map", ())}
    names = (node["table_name"] for node in nodes if node.get("type") == "BASE_TABLE")
    return [name for name in dict.fromkeys(names) if name not in defined]


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    pending = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, dict):
            yield node
            pending += reversed(node.values())
        elif isinstance(node, list):
            pending += reversed(node)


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
