import json
from urllib.parse import quote

import pytest

from runtime.system.masking import mask


@pytest.mark.parametrize("secret", ["12:ab/c+d", 'pa"ss\\word', "two\nlines", "contraseña😀"])
@pytest.mark.parametrize(
    "spell",
    [
        str,
        lambda s: json.dumps(s)[1:-1],
        lambda s: json.dumps(json.dumps(s)[1:-1])[1:-1],
        lambda s: repr(s)[1:-1],
        lambda s: quote(s, safe=""),
        lambda s: quote(quote(s, safe=":")),
    ],
)
def test_a_secret_is_masked_in_every_spelling(secret, spell):
    assert mask(f"<{spell(secret)}>", [secret]) == "<[secret]>"


def test_a_secret_that_starts_with_another_is_masked_whole():
    assert mask("abcdef-ghi abcdef", ["abcdef", "abcdef-ghi"], "…") == "… …"


def test_the_caller_says_how_short_a_secret_may_be():
    assert mask("none", ["none"]) == "none"
    assert mask("none", ["none"], shortest=4) == "[secret]"
