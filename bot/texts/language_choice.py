"""/language."""

from bot.texts.forms import glimpse
from bot.texts.language import ENGLISH, LANGUAGES, gettext
from runtime.messages import Button


def current(language: str) -> str:
    lines = (
        f"{'●' if code == language else '○'} {code}: {name}" for code, name in LANGUAGES.items()
    )
    usage = gettext(
        "Send /language with a code to switch my notices and commands, or /language auto to leave "
        "it to the settings. The translations were made by a model."
    )
    return "\n".join([*lines, usage])


def buttons(choice: str) -> tuple[Button, ...]:
    others = [
        Button(name, f"/language {code}") for code, name in LANGUAGES.items() if code != choice
    ]
    return (*others, Button(gettext("Automatic"), "/language auto")) if choice else (*others,)


def unknown(words: str, language: str) -> str:
    refusal = gettext("I have no translation for {words}. I have these:")
    return f"{refusal.format(words=glimpse(words))}\n{current(language)}"


def chosen(language: str) -> str:
    text = gettext("Language of my notices and commands here: {name}. /language auto undoes that.")
    text = text.format(name=LANGUAGES[language])
    if language == ENGLISH:
        return text
    return f"{text} " + gettext("A model made this translation, so it may have mistakes.")


def automatic(language: str) -> str:
    text = gettext("The language here is automatic again. For now it is: {name}.")
    return text.format(name=LANGUAGES[language])
