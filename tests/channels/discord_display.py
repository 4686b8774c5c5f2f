"""What Discord's client makes of a message: a model of its rules, tried in its order."""

import re

ANY = r"(?:\\[\s\S]|[^\\])"
RULES = [
    (name, re.compile(pattern, re.ASCII))
    for name, pattern in [
        ("pre", r"```(?:[\w+#.-]+\n)?\n*(?P<kept>[^\n][\s\S]*?)\n*```"),
        ("escape", r"\\(?P<kept>[^0-9A-Za-z\s])"),
        ("url", r"""(?P<kept>https?://[^\s<]+[^\s<.,:;"')\]])"""),
        ("link", r"\[(?P<inner>(?:\\[\s\S]|[^\\\[\]])*)\]\(<?(?P<url>https?://[^\s()>]*)>?\)"),
        ("bold", rf"\*\*(?P<inner>{ANY}+?)\*\*(?!\*)"),
        ("underline", rf"__(?P<inner>{ANY}+?)__(?!_)"),
        ("italic", r"_(?P<inner>(?:__|\\[\s\S]|[^\\_])+?)_\b"),
        ("italic", r"\*(?=\S)(?P<inner>(?:\*\*|\\[\s\S]|[^*\\])+?)(?<!\s)\*(?!\*)"),
        ("strikethrough", r"~~(?P<inner>[\s\S]+?)~~(?!_)"),
        ("spoiler", r"\|\|(?P<inner>[\s\S]+?)\|\|"),
        ("code", r"(`+)(?P<kept>[\s\S]*?[^`])\1(?!`)"),
    ]
]
LINE = re.compile(r"(?:> )?(?P<item>(?: *(?:[-*]|\d+\.) +)*)(?: *(?:#{1,3} +|-# +|>>> |> ))?")


def displayed(content, top=True):
    """The text that a reader sees, and each styled stretch as a kind and its text."""
    text, styled, at = "", [], 0
    while at < len(content):
        if top and content[at - 1 : at] in ("", "\n"):
            opening = LINE.match(content, at)
            text += re.sub("[-*]", "•", opening["item"])
            if (at := opening.end()) == len(content):
                break
        for name, rule in RULES:
            if found := rule.match(content, at):
                groups = found.groupdict()
                inner, within = (
                    displayed(groups["inner"], False) if "inner" in groups else (groups["kept"], [])
                )
                if name not in ("escape", "url"):
                    styled += [(groups.get("url", name), inner), *within]
                text, at = text + inner, found.end()
                break
        else:
            text, at = text + content[at], at + 1
    return text.replace("\u200b", ""), styled
