"""Serves the example studies' models on this machine alone, in OpenAI's chat protocol."""

import argparse
import os
from functools import cache
from threading import Lock
from typing import Any

import uvicorn
from fastapi import FastAPI, HTTPException
from local_models import ChatModel, Json, OverseerModel, VisionModel

MODELS: dict[str, type[ChatModel | VisionModel | OverseerModel]] = {
    "HuggingFaceTB/SmolLM2-1.7B-Instruct": ChatModel,
    "HuggingFaceTB/SmolVLM-500M-Instruct": VisionModel,
    "google/flan-t5-large": OverseerModel,
}


def build_app(threads: int) -> FastAPI:
    app = FastAPI()
    one_at_a_time = Lock()
    load = cache(lambda name: MODELS[name](name, threads))

    @app.post("/v1/chat/completions")
    def complete(request: Json) -> Any:
        name = request.pop("model", None)
        if name not in MODELS:
            raise HTTPException(404, f"The models served here are {', '.join(MODELS)}.")
        with one_at_a_time:
            model = load(name)
            try:
                return model.complete(**request)
            except (TypeError, ValueError) as mistake:  # an unknown setting, or too long a prompt
                raise HTTPException(400, str(mistake)) from mistake

    return app


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8000)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    uvicorn.run(build_app(arguments.threads), host="127.0.0.1", port=arguments.port)
