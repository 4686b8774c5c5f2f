"""What an admin reads of a server's error."""

import json

import pytest

from runtime.providers.wire.faults import classify

UPSTREAM = json.dumps({"error": {"message": "No capacity"}})


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"error": {"message": "Bad key sk-secret", "code": "x"}}, "Bad key [key]"),
        ({"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}, "Busy"),
        ({"error": 'model "m" not found'}, 'model "m" not found'),
        ([{"error": {"code": 500, "message": "Zu\nviel"}}], "Zu viel"),
        ({"detail": [{"loc": ["body"], "msg": "Missing", "input": "private"}]}, "Missing"),
        ({"error": {"message": "Failed", "metadata": {"raw": UPSTREAM}}}, "Failed: No capacity"),
        ({"padding": "x" * 5000, "message": "Late"}, "Late"),
        ({"status": "down"}, '{"status": "down"}'),
        ("<html><title>502 Bad Gateway</title><body>nginx</body></html>", "502 Bad Gateway"),
        ("upstream timed out", "upstream timed out"),
    ],
)
def test_the_summary_is_the_servers_message(body, message):
    text = body if isinstance(body, str) else json.dumps(body)
    assert classify(500, text, "sk-secret").summary == f"HTTP 500: {message}"
