"""The provider kind `parrot`, which needs no model."""

import json
import uuid

from bot.plugins import Completion, PluginProvider, Request, Role, ToolCall


class Parrot(PluginProvider):
    """Repeats what it was last told. To "count ...", it calls `count_words` if it may."""

    async def complete(self, request: Request) -> Completion:
        last = request.history.to_model_messages()[-1]
        said = last.content.splitlines()[-1] if last.content else ""
        may_count = request.allow_tool_calls and any(t.name == "count_words" for t in request.tools)
        if last.role is Role.USER and said.startswith("count ") and may_count:
            arguments = json.dumps({"text": said.removeprefix("count ")})
            return Completion("", (ToolCall(uuid.uuid4().hex, "count_words", arguments),))
        return Completion(f"Squawk: {said}")
