"""Messages that do not get through, on their way in or out.

A notice never quotes the message that failed: it could fail for the same words.
"""

from bot.texts.language import gettext, lazy

REPLY_NOT_DELIVERED = lazy(
    "⚠️ I couldn't deliver a message here, or a part of it, so I have set it aside. "
    "Ask me to put it another way."
)
FILE_NOT_DELIVERED = lazy("⚠️ I couldn't deliver a file here, so I have set it aside.")
NOT_STORED_YET = lazy(
    "I haven't been able to save this yet. If no answer follows, please try it again."
)
STALE_BUTTON = lazy("This button no longer works. Type its command instead.")


def not_delivered(session_id: str) -> str:
    return gettext(
        "⚠️ I couldn't deliver a message to {chat}, and have set it aside. The reason is in my log."
    ).format(chat=session_id)


def unreachable(session_id: str) -> str:
    return gettext(
        "⚠️ I can't deliver anything to {chat}: I may be blocked, or lack a permission. "
        "Messages for it are set aside until that changes. The reason is in my log."
    ).format(chat=session_id)
