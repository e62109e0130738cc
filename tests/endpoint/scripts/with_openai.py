"""A script that knows nothing of reread."""

import asyncio
import base64
import io

from openai import AsyncOpenAI, OpenAI
from PIL import Image
from pydantic import BaseModel


class Verdict(BaseModel):
    reasonGiven: str  # noqa: N815
    answer: str


def saying(content, *later):
    return {"model": "m", "messages": [{"role": "user", "content": content}, *later]}


def ask(content, *later, **settings):
    return client.chat.completions.create(**saying(content, *later), **settings).choices[0].message


async def asynchronously():
    async with AsyncOpenAI() as other:
        create = other.chat.completions.create
        print((await create(**saying("async"))).choices[0].message.content)
        stream = await create(**saying("async stream"), stream=True)
        print([chunk.choices[0].delta.content async for chunk in stream])


client = OpenAI()
for _ in range(2):
    print(ask("repeat", temperature=0).content)
stream = client.chat.completions.create(**saying("stream"), stream=True)
print([chunk.choices[0].delta.content for chunk in stream])
asyncio.run(asynchronously())

png = io.BytesIO()
Image.frombytes("L", (16, 16), bytes(range(256))).save(png, "PNG", compress_level=0)
url = "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
parts = [{"type": "image_url", "image_url": {"url": url}}, {"type": "text", "text": "image"}]
print(ask(parts, temperature=0).content)

parsed = client.chat.completions.parse(**saying("structured"), response_format=Verdict)
print(parsed.choices[0].message.parsed)

tools = [{"type": "function", "function": {"name": "look_up", "parameters": {"type": "object"}}}]
message = ask("tool", tools=tools)
result = {"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": "5 mg"}
print(message.tool_calls[0].function.arguments, ask("tool", message, result, tools=tools).content)

print([item.embedding for item in client.embeddings.create(model="e", input=["a", "bb"]).data])
