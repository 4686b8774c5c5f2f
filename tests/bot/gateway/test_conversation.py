"""Which of the web chat's buttons are live."""

import pytest

from bot.gateway.conversation import presented


@pytest.mark.parametrize(
    ("command", "answered"),
    [
        ("/forget confirm", True),
        ("/model other", True),
        ("/forget confirm ask:3fa2c1", False),
        ("/forget confirm ask:000000", True),
        ("/approve ABCDEF", False),
    ],
)
def test_a_question_that_a_release_asked_is_closed(command, answered):
    message = {"role": "bot", "text": "Sure?", "buttons": [{"label": "Yes", "command": command}]}
    assert presented([message], {"ask:3fa2c1"}, is_newest=True)[0]["answered"] is answered
