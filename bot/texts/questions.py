"""What a button says once its question is closed."""

from bot.texts.language import lazy

ANSWERED = lazy(
    "That question is closed, so the button did nothing. Send the command again to get new buttons."
)
