"""The process that runs table SQL: a JSON request per line in, a JSON reply per line out.

DuckDB's own limits do not reach inside a function call such as repeat('x', 1e9), so the bounds on
time and memory are put on a process.
"""

import sys
from typing import Any

import duckdb
import msgspec

SETTINGS: dict[str, Any] = {
    "threads": 1,  # so that sums and unordered results do not vary
    "temp_directory": "",
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
}


def connect(memory_bytes: int) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect()
    settings = SETTINGS | {"memory_limit": f"{memory_bytes // 2}B", "lock_configuration": True}
    connection.execute("".join(f"SET {name} = {value!r};" for name, value in settings.items()))
    return connection


def serve(memory_bytes: int) -> None:
    if sys.platform == "linux":  # the other systems lack this limit, or do not enforce it
        import resource

        if resource.getrlimit(resource.RLIMIT_DATA)[1] == resource.RLIM_INFINITY:
            resource.setrlimit(resource.RLIMIT_DATA, (memory_bytes, memory_bytes))
    connection = connect(memory_bytes)
    encoder = msgspec.json.Encoder(decimal_format="number", enc_hook=str)
    for line in sys.stdin.buffer:
        sql, parameters = msgspec.json.decode(line)
        reply: dict[str, Any]
        try:
            result = connection.execute(sql, parameters)
            reply = {"columns": [c[0] for c in result.description], "rows": result.fetchall()}
        except duckdb.Error as error:
            reply = {"error": type(error).__name__, "message": str(error)}
        sys.stdout.buffer.write(encoder.encode(reply) + b"\n")
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    serve(int(sys.argv[1]))
