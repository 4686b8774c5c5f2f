"""The `chart` tool in a chat."""

import io
import subprocess
import sys

import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from PIL import Image

from runtime.media import isolation
from runtime.tools.builtin import chart
from runtime.tools.builtin.chart import ChartArguments
from tests.fakes.waiting import until
from tests.world import calling

RARE = "\U0010fff0"  # for private use, so in no font of the host
BARS = {"kind": "bar", "title": "Costs", "rows": [["Food", "$120"], ["Rent", 900]]}


async def ask(world, arguments):
    """The pictures that the chat got, and the tool's result."""
    world.model.respond = calling(("chart", arguments))
    before = len(world.telegram.sent)
    assert (await world.say("plot it"))[-1] == "done"
    return [s for s in world.telegram.sent[before:] if s.file], world.last.messages[-1].text


def install_font(folder, character):
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    pen.lineTo((250, 700))
    pen.lineTo((500, 0))
    pen.closePath()
    font, names = FontBuilder(1000, isTTF=True), [".notdef", "rare"]
    font.setupGlyphOrder(names)
    font.setupCharacterMap({ord(character): "rare"})
    font.setupGlyf(dict.fromkeys(names, pen.glyph()))
    font.setupHorizontalMetrics(dict.fromkeys(names, (600, 0)))
    font.setupHorizontalHeader(ascent=800, descent=-200)
    font.setupNameTable({"familyName": "Rare", "styleName": "Regular"})
    font.setupOS2()
    font.setupPost()
    folder.mkdir(parents=True)
    font.save(folder / "rare.ttf")


async def test_the_chat_gets_a_picture_of_a_phones_width(world):
    await world.start()
    [sent], result = await ask(world, {"type": "Bar chart", "data": BARS["rows"], "title": 2026})
    picture = Image.open(io.BytesIO(sent.file[1]))
    assert (picture.format, picture.width) == ("PNG", 1080)
    assert result == "Posted the chart. Its values run from 120 to 900."


async def test_on_discord(world):
    world.model.respond = calling(("chart", BARS))
    await world.start(platforms=["discord"])
    await world.discord.say("plot it", 2001)
    await until(lambda: world.model.requests)
    await world.daemon.settled()
    assert [sent.file[0] for sent in world.discord.sent if sent.file] == ["chart.png"]


async def test_text_without_a_font_goes_in_the_caption_until_one_is_installed(
    world, monkeypatch, tmp_path
):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    await world.start()
    rows = {"kind": "pie", "rows": [[f"*{RARE}*", 1], ["Food \U0001f9c6", 2]]}
    [sent], result = await ask(world, rows)
    assert sent.text == f"[1] *{RARE}*"
    assert "An admin can add fonts" in result
    install_font(tmp_path / "fonts", RARE)
    [sent], result = await ask(world, rows)
    assert not sent.text
    assert "font" not in result


async def test_the_model_is_told_what_went_wrong(world, monkeypatch):
    await world.start()
    pictures, result = await ask(world, BARS | {"rows": [["a", 1], ["b", "many"]]})
    assert not pictures and "'many' is not a number" in result
    monkeypatch.setattr(chart, "SECONDS", 0.01)
    pictures, result = await ask(world, BARS)
    assert not pictures and "took too long" in result
    monkeypatch.setattr(isolation, "find_spec", lambda name: None)
    pictures, result = await ask(world, BARS)
    assert not pictures and "charts extra" in result


def test_the_daemon_does_not_import_matplotlib():
    program = "import sys, bot.app.wiring; print('matplotlib' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"


@pytest.mark.parametrize(
    ("key", "given", "kind"),
    [("kind", "Bar graph", "bar"), ("type", "line_chart", "line"), ("chart_type", "donut", "pie")],
)
def test_arguments_as_models_word_them(key, given, kind):
    arguments = ChartArguments.model_validate({key: given, "rows": [], "columns": "['a', 2027]"})
    assert (arguments.kind, arguments.columns) == (kind, ("a", "2027"))
