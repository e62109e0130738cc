"""A script that knows nothing of reread, and runs on google-genai 1.x as well as today's."""

import asyncio
import io

from google import genai
from google.genai import types
from PIL import Image
from pydantic import BaseModel


class Verdict(BaseModel):
    reasonGiven: str  # noqa: N815
    answer: str


async def asynchronously():
    print((await client.aio.models.generate_content(model="m", contents="async")).text)
    stream = await client.aio.models.generate_content_stream(model="m", contents="async stream")
    print([chunk.text async for chunk in stream])


client = genai.Client()
cold = {"temperature": 0}
for _ in range(2):
    print(client.models.generate_content(model="m", contents="repeat", config=cold).text)
print([chunk.text for chunk in client.models.generate_content_stream(model="m", contents="stream")])
asyncio.run(asynchronously())

png = io.BytesIO()
Image.frombytes("L", (16, 16), bytes(range(256))).save(png, "PNG")
film = types.Part.from_bytes(data=png.getvalue(), mime_type="image/png")
print(client.models.generate_content(model="models/m", contents=[film, "image"], config=cold).text)

thinking = {"thinking_config": {"thinking_budget": 0}, "system_instruction": "Be brief."}
chat = client.chats.create(model="m", config=thinking)
print(chat.send_message("first turn").text, chat.send_message("second turn").text)

structured = {"response_mime_type": "application/json", "response_schema": Verdict}
print(client.models.generate_content(model="m", contents="structured", config=structured).parsed)

schema = {"type": "OBJECT", "properties": {"drugName": {"type": "STRING"}}}
tools = {"tools": [{"function_declarations": [{"name": "look_up", "parameters": schema}]}]}
chat = client.chats.create(model="m", config=tools)
(call,) = chat.send_message("tool").function_calls
result = types.Part.from_function_response(name=call.name, response={"doseMg": 5})
print(call.args, chat.send_message(result).text)

print([e.values for e in client.models.embed_content(model="e", contents=["a", "bb"]).embeddings])
print(client.models.count_tokens(model="m", contents="one two three").total_tokens)
