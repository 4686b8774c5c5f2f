"""/forget me after any mix of talk and commands, with a model that repeats all that it has seen."""

import random
import re

import pytest

from bot.texts.erasures import MEMBER_FORGOTTEN
from tests.bot.commands.test_forget_me import ANN, BOB, Group
from tests.fakes.model import Answer
from tests.world import ADMIN, everything, rounds_made, wants_summary

TAGS = {ANN: "zebra", BOB: "otter", ADMIN: "heron"}
TAGGED = re.compile(r"(?:zebra|otter|heron)\d+")


def parrot(dice):
    def respond(seen):
        known = sorted(set(TAGGED.findall(seen.system + everything(seen))))
        text = " ".join(dice.sample(known, min(4, len(known)))) or "nothing"
        if wants_summary(seen):
            return f"{text}\n[notes]\n- {text}"
        if rounds_made(seen) or not seen.tools_allowed or dice.random() < 0.4:
            return text
        calls = [
            ("search_history", {"query": text}),
            ("remember", {"note": text}),
            ("write_file", {"path": f"{dice.randrange(2)}.txt", "content": text}),
            ("read_file", {"path": "0.txt"}),
            ("schedule", {"action": "add", "prompt": text, "cron": "0 0 1 1 *"}),
        ]
        return Answer(calls=[dice.choice(calls)])

    return respond


@pytest.mark.parametrize("seed", [0, 49, 74])
async def test_only_the_members_words_go(world, seed):
    group, dice = Group(world), random.Random(seed)
    member = dice.choice([ANN, ADMIN])
    world.model.respond = parrot(dice)
    await group.start(profile={"compaction": {"threshold_messages": 12, "recent_keep": 2}})
    typed = []
    for number in range(50):
        user = dice.choice([*TAGS])
        word, earlier = f"{TAGS[user]}{number}", [*world.telegram.said, *world.telegram.sent]
        reply = {"reply_to": dice.choice(earlier)} if earlier and dice.random() < 0.3 else {}
        if dice.random() < 0.25:
            commands = [f"/pin {word}", "/pin", f"/checkpoint {word}", f"/memory edit 1 {word}"]
            commands += ["/undo", "/retry", "/rewind", "/new", "/compact", "/summary undo"]
            await group.say(user, dice.choice(commands), **reply)
        else:
            await dice.choice([group.say, group.ask])(user, f"about {word}", **reply)
            typed += [word] * (user != member)
    assert (await group.say(member, "/forget me confirm"))[0] == MEMBER_FORGOTTEN
    asked, sent = len(world.model.requests), len(world.telegram.sent)
    assert group.holders(TAGS[member]) == []
    rows = world.rows("SELECT text FROM transcript WHERE kind IN ('user', 'context')")
    assert set(typed) <= set(TAGGED.findall(repr(rows)))
    for command in ("/why", "/memory", "/pins", "/jobs", "/summary undo", "/rewind", "/retry"):
        await group.say(ADMIN, command)
        assert TAGGED.search((await group.ask(BOB, "about otter99?"))[0])
    assert TAGS[member] not in repr([world.model.requests[asked:], world.telegram.sent[sent:]])
