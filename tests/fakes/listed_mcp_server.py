"""An MCP server on stdio that lists whatever a JSON file holds, as no official SDK would let it.

A tool answers with its entry's `result`, or else with its name and the arguments that it got.
"""

import json
import sys
from pathlib import Path


def serving(folder, tools):
    """The settings of a server with these tools."""
    file = folder / f"tools-{len(list(folder.glob('tools-*')))}.json"
    file.write_text(json.dumps(tools))
    return {"command": [sys.executable, __file__, str(file)]}


def answer(tools, method, params):
    if method == "initialize":
        about = {"name": "listed", "version": "1"}
        version = params["protocolVersion"]
        return {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": about}
    if method == "tools/list":
        return {"tools": [{k: v for k, v in tool.items() if k != "result"} for tool in tools]}
    if method == "tools/call":
        tool = next(tool for tool in tools if tool.get("name") == params["name"])
        echo = json.dumps([params["name"], params["arguments"]])
        return tool.get("result", {"content": [{"type": "text", "text": echo}]})
    return None


if __name__ == "__main__":
    listed = json.loads(Path(sys.argv[1]).read_text())
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            result = answer(listed, request["method"], request.get("params"))
            unknown = {"error": {"code": -32601, "message": "Method not found"}}
            reply = {"result": result} if result else unknown
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
