"""The `chart` tool."""

import asyncio
import base64
import json
import re
from dataclasses import asdict, replace
from typing import Annotated, Any

from pydantic import AliasChoices, BeforeValidator, Field

from runtime.charts.chart import BadRows, Chart, ChartKind
from runtime.charts.shapes import one_line, unquoted
from runtime.charts.table import read_chart
from runtime.media.isolation import convert
from runtime.media.refusals import ConversionRefused, Reason
from runtime.messages import File
from runtime.tools.base import Arguments, Tool, ToolContext, ToolError, always
from runtime.tools.builtin.files import WRITES

SECONDS = 45.0  # the first chart on a host also lists its fonts
MOST_CAPTION_CHARS = 1000  # Telegram cuts a longer one
_NO_FONT = "An admin can add fonts, such as Debian's fonts-noto-core and fonts-noto-cjk."
_DRAWN_AS = {"column": "bar", "donut": "pie", "doughnut": "pie"}
_REFUSALS = {
    Reason.NEEDS_EXTRA: "An admin has to install Longthread's charts extra. Give a table for now.",
    Reason.TOO_SLOW: "Drawing took too long. Send fewer rows.",
}


def _names(given: object) -> object:
    """A list may come as text, with or without its brackets. A name may be a year."""
    if isinstance(given := unquoted(given), str):
        given = given.split(",") if given else []
    return list(map(one_line, given)) if isinstance(given, list) else given


def _kind(given: object) -> object:
    """Such as "Bar graph" or "line_chart"."""
    kind = re.sub(r"[ _-]*(chart|graph|plot)$", "", str(given).strip().lower())
    return _DRAWN_AS.get(kind, kind)


Label = Annotated[str, BeforeValidator(one_line)]


class ChartArguments(Arguments):
    kind: Annotated[ChartKind, BeforeValidator(_kind)] = Field(
        validation_alias=AliasChoices("kind", "type", "chart_type")
    )
    rows: Any = Field(validation_alias=AliasChoices("rows", "data"))
    columns: Annotated[tuple[str, ...], BeforeValidator(_names)] = ()
    title: Label = ""
    x_label: Label = ""
    y_label: Label = ""


# The one shape that is asked for. `read_chart` takes the others that models send.
_TEXT = {"type": "string"}
_SCHEMA = {
    "type": "object",
    "properties": {
        "kind": _TEXT | {"enum": ["line", "bar", "pie"]},
        "columns": {"type": "array", "items": _TEXT},
        "rows": {
            "type": "array",
            "items": {"type": "array", "items": {"anyOf": [_TEXT, {"type": "number"}]}},
        },
        "title": _TEXT,
        "x_label": _TEXT,
        "y_label": _TEXT,
    },
    "required": ["kind", "rows"],
}


async def _chart(arguments: ChartArguments, context: ToolContext) -> str:
    if context.host is None:
        raise ToolError("This run has no chat to send a chart to.")
    try:
        chart, remarks = await asyncio.to_thread(
            read_chart, arguments.kind, arguments.rows, arguments.columns
        )
    except BadRows as error:
        raise ToolError(str(error)) from None
    chart = replace(
        chart, title=arguments.title, x_label=arguments.x_label, y_label=arguments.y_label
    )
    png, key = await _drawn(chart)
    # The chat's own devices have the fonts that this host lacks.
    caption = "\n".join(f"{number} {text}" for text, number in key.items())
    if len(caption.encode("utf-16-le")) > 2 * MOST_CAPTION_CHARS:
        raise ToolError(f"No font here has these labels. Send fewer, or in Latin. {_NO_FONT}")
    if key:
        remarks.append(
            f"No font here has some labels, so they are numbered, with a key beneath. {_NO_FONT}"
        )
    await context.host.send_file(context.caller, File("chart.png", png), caption)
    values = [value for series in chart.series for value in series if value is not None]
    posted = f"Posted the chart. Its values run from {min(values):.12g} to {max(values):.12g}."
    return " ".join([posted, *remarks])


async def _drawn(chart: Chart) -> tuple[bytes, dict[str, str]]:
    try:
        png, key = json.loads(await convert("chart", json.dumps(asdict(chart)).encode(), SECONDS))
    except ConversionRefused as refusal:
        raise ToolError(_REFUSALS.get(refusal.reason, "The chart could not be drawn.")) from None
    return base64.b64decode(png), key


# Tagged like `send_file`, so that pictures and files arrive in the order that the model gave.
CHART = Tool(
    "chart",
    "Post a chart. A row is a label or date, then a number per series.",
    ChartArguments,
    _chart,
    always(WRITES),
    schema=_SCHEMA,
)
