"""Only a chat's own methods change its state."""

import re

from tests.process import ROOT

OWNERS = {"runtime/chats/chat.py", "runtime/chats/state.py"}
READERS = "bot/migration/", "runtime/exchange/histories/"  # whose `chat` is another program's
WRITE = re.compile(
    r"chat\.(pending|update\(|append\(|note\(|erase\(|show\(|load\(|hold_new_messages"
    r"|waiting\.|[\w.]+ [|+-]?= )"
)


def test_no_other_module_writes_to_a_chat():
    files = [file for package in ("bot", "runtime") for file in (ROOT / package).rglob("*.py")]
    writers = {str(file.relative_to(ROOT)) for file in files if WRITE.search(file.read_text())}
    assert len(files) > 100
    assert {path for path in writers if not path.startswith(READERS)} <= OWNERS
