from datetime import date
from types import SimpleNamespace

import pytest

from bot import texts
from bot.commands import COMMANDS
from runtime.events import TrimReason

RESULT = SimpleNamespace(
    summarized_turns=15, kept_turns=5, pre_compact_token_count=18_200, post_compact_token_count=4000
)


@pytest.mark.parametrize(
    ("first", "days"),
    [
        (date(2027, 3, 3), "3–9 Mar"),
        (date(2027, 3, 9), "9 Mar"),
        (date(2027, 2, 27), "27 Feb–9 Mar"),
        (date(2026, 12, 31), "31 Dec 2026–9 Mar 2027"),
    ],
)
def test_the_compaction_notice(first, days):
    assert texts.compacted(RESULT, first, date(2027, 3, 9)) == (
        f"🧹 Summarised 15 earlier turns ({days}), 18k → 4k tokens. The last 5 are kept as they "
        "are and the rest is still searchable. /summary"
    )


def test_the_trim_notice():
    assert texts.trimmed(7, TrimReason.MESSAGE_CAP) == (
        "✂️ Set aside 7 older turns to stay within the message limit. They are still searchable."
    )


def test_every_command_has_its_line_of_help():
    assert texts.COMMAND_HELP.keys() == COMMANDS.keys()
