"""What is said about an agent's persona."""

from bot.texts.forms import numeral
from bot.texts.language import deferred, gettext
from runtime.agents.prompt import COMPACT_PERSONA_CHARS


def shortened(file: str, chars: int, profile: str) -> str:
    """For `/context`, the log and `config check` alike."""
    return deferred(
        lambda: gettext(
            "The persona file {file} has {count} characters, and its middle is cut to leave "
            "{most}. To keep it whole, set compact_context = false in "
            "[runtime_profiles.{profile}]."
        ).format(
            file=file, count=numeral(chars), most=numeral(COMPACT_PERSONA_CHARS), profile=profile
        )
    )
