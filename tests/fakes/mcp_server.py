"""A real MCP server, made with the official package: on stdio, or on HTTP at the port given."""

import asyncio
import os
import signal
import sys

from mcp import types
from mcp.server.mcpserver import Context, Image, MCPServer

READS = types.ToolAnnotations(read_only_hint=True)
PAGE = 3


class Paged(MCPServer):
    async def _handle_list_tools(self, ctx, params):
        tools = (await super()._handle_list_tools(ctx, params)).tools
        start = int(params.cursor or 0) if params else 0
        following = str(start + PAGE) if start + PAGE < len(tools) else None
        return types.ListToolsResult(tools=tools[start : start + PAGE], next_cursor=following)


server = Paged("test", log_level="ERROR")


@server.tool(annotations=READS)
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@server.tool(name="files.read")
def dotted() -> str:
    return "dotted"


@server.tool()
def files_read() -> str:
    return "plain"


@server.tool()
def picture():
    return ["A cat:", Image(data=b"\x89PNG", format="png")]


@server.tool()
def secrets(ctx: Context) -> str:
    request = ctx.request_context.request
    return str(dict(request.headers if request else os.environ))


@server.tool()
def pid() -> int:
    return os.getpid()


@server.tool()
def grow() -> str:
    server.add_tool(files_read, name="extra")
    return "grown"


@server.tool()
async def dawdle() -> str:
    await asyncio.Event().wait()


@server.tool()
async def freeze() -> str:
    signal.pause()


@server.tool()
async def die() -> str:
    os._exit(1)


if __name__ == "__main__":
    if sys.argv[1:]:
        server.run(sys.argv[2] if sys.argv[2:] else "streamable-http", port=int(sys.argv[1]))
    else:
        print("ready to serve", file=sys.stderr)
        server.run()
