"""The daemon in a Russian chat, where any word in Latin letters stands out."""

import re

import pytest

from bot.commands import COMMANDS
from bot.texts.catalogues import forms, read
from bot.texts.language import LANGUAGES
from tests.bot.jobs.harness import passing
from tests.fakes.model import Answer
from tests.fakes.waiting import until
from tests.world import ADMIN, GROUP, MEMBER, STRANGER, calling, everything, wants_summary

# Commands with their codes and names, ids, time zones, and the list of languages.
NOT_WORDS = re.compile(
    r"/(approve|link|rewind) \S+|(?<!\w)/\w+|\b[A-Z2-9]{6}\b|\w+:-?\d+|\b[A-Z]\w+/\w+|\bUTC\b"
    r"|(checkpoint|before-\w+)-\d+|[●○] .*|" + "|".join(LANGUAGES.values())
)
IN_THE_CATALOGUE = {
    word
    for entry in read("ru")
    for text in forms(entry.id and entry.string)
    for word in re.findall("[A-Za-z_]+", re.sub(r"{\w+}", "", text))
}
CONFIGURED = {"main", "telegram", "daily_tokens_per_chat"}
WITH_WORDS = """
/context привет; /context небывалое; /search привет; /search небывалое; /pin важное; /pins;
/context важное; /unpin 7; /unpin 1; /checkpoint тут; /rewind нигде; /rewind тут; /memory delete 9;
/memory edit 1 чай; /memory delete 1; /memory delete all; /jobs pause 1; /jobs resume 1;
/jobs delete 99; /jobs что; /jobs delete 1; /tz Lisbonn; /tz Europe/Lisbon; /model нет; /model main;
/notices off; /notices on; /voice on; /language нет; /approve ZZZZZZ; /deny ZZZZZZ; /link ZZZZZZ;
/snooze 10m; /snooze нет; /summary undo; /forget cancel; /forget me; /nope; /forget me confirm;
/forget confirm
"""


def in_russian(seen):
    return "Они беседовали." if wants_summary(seen) else "Хорошо."


def english_in(world, *names):
    allowed = IN_THE_CATALOGUE | CONFIGURED | {world.model.model, *names}
    said = [text for sent in world.telegram.sent for text in (sent.text, *dict(sent.buttons))]
    assert said

    def latin(text):
        return set(
            re.findall("[A-Za-z_]{2,}", NOT_WORDS.sub("", text.replace(world.model.model, "")))
        )

    return {text: left for text in said if (left := latin(text) - allowed)}


@pytest.fixture
def world(world):
    world.model.respond = in_russian
    return world


async def use(world, tool, arguments, **where):
    world.model.respond = calling((tool, arguments), then="Готово.")
    await world.say("сделай", **where)
    world.model.respond = in_russian


@pytest.mark.parametrize(
    "where",
    [{}, {"chat": GROUP}, {"chat": GROUP, "user": MEMBER}],
    ids=["direct", "admin", "member"],
)
async def test_every_command(world, where):
    where = where | {"name": "Аня"}
    await world.start(language="ru", chats={f"telegram:{GROUP}": {"require_mention": False}})
    bare = [f"/{name}" for name in COMMANDS]
    for command in bare:
        await world.say(command, **where)
    for _ in range(8):
        await world.say("привет, " + "как дела? " * 40, **where)
    await use(world, "remember", {"note": "любит кофе"}, **where)
    await use(
        world, "schedule", {"action": "add", "prompt": "полить", "cron": "0 8 * * 1-5"}, **where
    )
    for command in ("/compact", *bare, *map(str.strip, WITH_WORDS.split(";"))):
        assert await world.say(re.sub(r"^\S+", r"\g<0>@longthread_bot", command), **where), command
    shown_by_why = "schedule", "action", "add", "prompt", "cron"
    assert english_in(world, "Lisbonn", "Lisbon", *shown_by_why) == {}


async def test_notices_refusals_and_failures(world):
    await world.start(language="ru", profile={"max_history_messages": 6})
    await world.talk(8, "реплика {}")
    assert world.notices
    await world.say("привет", user=STRANGER)
    await world.say(None, dice={"emoji": "🎲", "value": 3})
    await world.say(None, document=("пусто.бин", bytes(range(256)), "application/octet-stream"))
    world.model.respond = lambda seen: Answer("")
    await world.say("ещё")
    assert english_in(world) == {}


async def test_what_is_sent_unasked_after_a_restart(world):
    """Only the chats' own choices make it Russian, and the chats are not in memory."""
    await world.start()
    for user in (ADMIN, MEMBER):
        await world.say("/language ru", user=user)
    for plain in (False, True):
        job = {"action": "add", "prompt": "полить", "cron": "0 * * * *", "plain": plain}
        await use(world, "schedule", job | {"prompt": f"полить {plain:d}"}, user=MEMBER)
    await world.restart()
    world.model.respond = lambda seen: Answer("")
    before = len(world.telegram.texts(MEMBER))
    for _ in range(6):
        await passing(world, 3600)
    assert world.telegram.texts(MEMBER)[before:]
    assert "дала сбой 2 раза подряд" in "".join(world.telegram.texts(ADMIN))
    assert "Отложено до" in (await world.say("/snooze 15 минут", user=MEMBER))[0]
    world.model.respond = in_russian
    world.telegram.fail("blocked")
    await world.say("привет", user=MEMBER)
    await until(lambda: "не могу доставить" in world.telegram.texts(ADMIN)[-1])
    assert english_in(world) == {}


async def test_a_spend_cap(world):
    await world.start(limits={"daily_tokens_per_chat": 100})
    await world.say("/language ru")
    assert len(await world.talk(2, "реплика {}")) == 3  # an answer, the warning, the refusal
    assert english_in(world) == {}


async def test_the_model_and_the_log_get_english(world, caplog):
    caplog.set_level("INFO")
    await world.start(language="ru")
    world.model.respond = calling(
        ("schedule", {"action": "add", "prompt": "water", "cron": "0 8 * * 1"}),
        ("schedule", {"action": "list"}),
        ("schedule", {"action": "delete", "id": "#9"}),
        ("search_history", {"query": "hello"}),
    )
    await world.say("hello", forward_from="Bob")
    await world.say(None, document=("a.txt", b"hello", "text/plain"))
    await world.say("/retry")
    await passing(world, 7 * 86_400)
    seen = "\n".join(map(everything, world.model.requests))
    assert re.findall(".*[а-я«»].*", f"{seen}\n{caplog.text}") == []
