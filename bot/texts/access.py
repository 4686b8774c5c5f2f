"""Pairing and approvals."""

WELCOME = "An admin has let you in. Write to me as you would to anyone; /help lists the commands."
