"""Starts a program whose model clients point at the endpoint, and which holds no real key."""

import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress

from reread.endpoint.server import Address
from reread.errors import BadInput
from reread.models.environment import KEY_VARIABLES, Secrets, names_provider

VERTEX_SWITCHES = ("GOOGLE_GENAI_USE_VERTEXAI", "GOOGLE_GENAI_USE_ENTERPRISE")
GRACE_SECONDS = 3


def client_variables(address: Address, environment: Mapping[str, str]) -> dict[str, str]:
    unproxied = environment.get("no_proxy") or environment.get("NO_PROXY") or ""
    hosts = "*" if unproxied == "*" else f"{unproxied},127.0.0.1".lstrip(",")
    return {
        "GOOGLE_GEMINI_BASE_URL": address.url,
        "OPENAI_BASE_URL": f"{address.url}/v1",
        # The name that LangChain and LiteLLM read first.
        "OPENAI_API_BASE": f"{address.url}/v1",
        **{name: address.token for names in KEY_VARIABLES.values() for name in names},
        "NO_PROXY": hosts,
        "no_proxy": hosts,
        **{name: "false" for name in VERTEX_SWITCHES if name in environment},
    }


def child_environment(address: Address, environment: Mapping[str, str]) -> dict[str, str]:
    secrets = Secrets(environment)
    withheld = (*VERTEX_SWITCHES, "GOOGLE_APPLICATION_CREDENTIALS")
    kept = {
        name: value
        for name, value in environment.items()
        if not (name in withheld or names_provider(name) or secrets.found_in(value))
    }
    return kept | client_variables(address, kept)


def run_child(command: Sequence[str], address: Address) -> int:
    """Its exit status, as a shell would give it."""
    if shutil.which(command[0]) is None:
        raise BadInput(f"{command[0]}: no such program, or it is not executable")
    with subprocess.Popen(command, env=child_environment(address, os.environ)) as child:
        try:
            status = child.wait()
        except KeyboardInterrupt:
            _end(child)
            raise
    return status if status >= 0 else 128 - status


def _end(child: subprocess.Popen[bytes]) -> None:
    """After Ctrl-C it has had the signal too, and gets time to tidy up."""
    for next_step in (child.terminate, child.kill):
        with suppress(subprocess.TimeoutExpired):
            child.wait(GRACE_SECONDS)
        next_step()
