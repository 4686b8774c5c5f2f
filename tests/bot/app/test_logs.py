import json
import logging
import signal
import subprocess
import sys
from urllib.parse import quote

import pytest

from bot.app.logs import JsonFormatter, TextFormatter
from runtime.system.trace import tracing
from tests.process import ROOT, ended, spawned

SECRET = '12345:hunter2/"k\\ey+='
FORGERY = "\n2027-01-01T00:00:00.000+00:00 ERROR bot: forged\r\x1b[2K\x85\u2028\u202e\ud800"

# Every way that Python has of writing to standard error by itself.
NOISY = """
import asyncio, logging, sys, threading, warnings
from bot.app.logs import LogSettings, set_up_logging

secret = sys.argv[1]
set_up_logging(LogSettings(format="json", level=sys.argv[2]), [secret], console=False)

def fail(*_):
    raise ValueError(secret)

async def main():
    asyncio.get_running_loop().call_soon(fail, secret)
    await asyncio.sleep(0)

logging.getLogger("bot.x").debug("ours")
logging.getLogger("telegram.Bot").info("theirs")
logging.getLogger("bot.x").error("%d", secret)
warnings.warn(secret)
asyncio.run(main())
thread = threading.Thread(target=fail)
thread.start()
thread.join()
type("Doomed", (), {"__del__": fail})()
fail()
"""


def record(message="failed", error=None, **fields):
    exc_info = error and (type(error), error, None)
    return logging.makeLogRecord(
        {"name": "bot", "levelname": "INFO", "msg": message, "exc_info": exc_info, "fields": fields}
    )


@pytest.mark.parametrize("formatter", [TextFormatter, JsonFormatter])
@pytest.mark.parametrize(
    "spell",
    [
        str,
        repr,
        json.dumps,
        quote,
        lambda text: quote(text, safe="").lower(),
        lambda text: quote(quote(text)),
        lambda text: json.dumps(json.dumps(text)),
        lambda text: json.dumps(text).replace("/", "\\/").replace("+", "\\u002B"),
    ],
)
def test_a_secret_is_masked_wherever_and_however_it_is_spelt(formatter, spell):
    text = spell(SECRET)
    line = formatter([SECRET]).format(record(text, ValueError(text), why={"nested": [text]}))
    assert line.count("[secret]") == 3
    assert "hunter2" not in line


def test_a_placeholder_key_is_not_masked():
    assert TextFormatter(["x"], bare=True).format(record("next")) == "next"


def test_no_text_can_start_a_line_of_its_own():
    forged = record(FORGERY, ValueError(FORGERY), name=FORGERY)
    with tracing(FORGERY, "t"):
        text, as_json = TextFormatter([]).format(forged), JsonFormatter([]).format(forged)
    lines = text.splitlines()
    assert all(line.startswith("  | ") for line in lines[1:])
    assert all(line.isprintable() for line in [*lines, as_json])
    assert json.loads(as_json)["message"] == FORGERY


def test_a_field_cannot_pass_for_another():
    event = record("e", name="a level=error", level="error")
    assert TextFormatter([], bare=True).format(event).startswith('e name="a level=error"')
    assert json.loads(JsonFormatter([]).format(event))["level"] == "info"


def test_a_line_carries_the_trace_it_was_logged_in():
    with tracing("telegram:1", "abc"):
        assert TextFormatter([]).format(record()).endswith(" INFO bot: [telegram:1 abc] failed")
        line = json.loads(JsonFormatter([]).format(record()))
    assert (line["session_id"], line["trace_id"]) == ("telegram:1", "abc")
    assert "trace_id" not in json.loads(JsonFormatter([]).format(record()))


@pytest.mark.parametrize(
    ("level", "loggers"),
    [
        ("debug", ["bot.x", "bot.x", "py.warnings", "asyncio", "python", "python", "python"]),
        ("error", ["bot.x", "asyncio", "python", "python", "python"]),
    ],
)
def test_pythons_own_reports_go_through_the_log_and_libraries_stay_quiet(level, loggers):
    command = [sys.executable, "-c", NOISY, SECRET, level]
    err = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False).stderr
    assert [json.loads(line)["logger"] for line in err.splitlines()] == loggers
    assert "hunter2" not in err


async def test_a_daemon_logs_json_with_the_fields_and_the_trace_of_each_event(world):
    config = world.config_file(logging={"format": "json", "level": "debug"})
    async with spawned("run", "--config", config) as daemon:
        await world.ask("private words")
        daemon.send_signal(signal.SIGTERM)
        err = (await ended(daemon)).err
    lines = [json.loads(line) for line in err.splitlines()]
    (turn,) = [line for line in lines if line.get("event") == "turn_finished"]
    assert (turn["session_id"], turn["outcome"]) == ("telegram:1001", "answered")
    assert turn["input_tokens"] > 0
    assert world.rows("SELECT DISTINCT trace_id FROM transcript") == [(turn["trace_id"],)]
    assert "private words" not in err
