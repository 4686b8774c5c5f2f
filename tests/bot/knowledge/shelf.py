"""A knowledge folder, and a model that searches it for whatever it is told."""

import sqlite3
from contextlib import closing

from bot.config.load import settings_from
from bot.knowledge.tool import sources_in
from tests.world import calling


class Shelf:
    def __init__(self, world):
        self.world = world
        self.folder = world.folder / "handbook"
        self.folder.mkdir()
        self.agents = {"default": {"knowledge_dirs": [str(self.folder)]}}

    def put(self, name, content):
        (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    async def start(self, **options):
        await self.world.start(**{"agents": self.agents} | options)

    async def reload(self, **options):
        await self.world.daemon.reload(settings_from(self.world.config(**options)))

    async def search(self, query, **where):
        """The tool's result, as the model gets it."""
        self.world.model.respond = calling(("search_knowledge", {"query": query}))
        await self.world.say("look it up", **where)
        ends = (seen.messages[-1] for seen in reversed(self.world.model.requests))
        return next(message.text for message in ends if message.role == "tool")

    async def sources(self, query, **where):
        return sources_in(await self.search(query, **where))

    @property
    def library(self):
        return self.world.daemon.app.agents.library

    def column(self, query):
        """From the index; empty while there is none."""
        address = f"file:{self.world.data}/knowledge.db?mode=ro"
        try:
            with closing(sqlite3.connect(address, uri=True)) as db:
                return [value for (value,) in db.execute(query)]
        except sqlite3.OperationalError:
            return []

    @property
    def passages(self):
        return self.column("SELECT text FROM passages ORDER BY text")
