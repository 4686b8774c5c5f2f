"""The least that a bridge can do: poll, call the model, post. No history and no storage."""

import asyncio
import json
import sys

import aiohttp


async def serve(telegram: str, model: str) -> None:
    async with aiohttp.ClientSession() as http, asyncio.TaskGroup() as turns:

        async def call(method: str, **fields: object) -> list[dict]:
            async with http.post(f"{telegram}/{method}", json=fields) as response:
                return (await response.json())["result"]

        async def answer(message: dict) -> None:
            body = {"stream": True, "messages": [{"role": "user", "content": message["text"]}]}
            async with http.post(model, json=body) as response:
                lines = (await response.text()).splitlines()
            chunks = (json.loads(line[6:]) for line in lines if line.startswith("data: {"))
            text = "".join(c["delta"].get("content", "") for k in chunks for c in k["choices"])
            await call("sendMessage", chat_id=message["chat"]["id"], text=text)

        offset = 0
        while True:
            for update in await call("getUpdates", offset=offset, timeout=30):
                offset = update["update_id"] + 1
                turns.create_task(answer(update["message"]))


if __name__ == "__main__":
    asyncio.run(serve(*sys.argv[1:]))
