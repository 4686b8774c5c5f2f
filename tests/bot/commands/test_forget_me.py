"""/forget me: a member's words are on no disk and in no request, and the others' words stay."""

import asyncio
import json
import subprocess

import pytest

from bot import texts
from bot.commands import erasures
from bot.texts.erasures import (
    CONFIRM_MEMBER,
    MEMBER_DELAYED,
    MEMBER_FORGOTTEN,
    NOT_YOUR_BUTTON,
)
from runtime.chats.postponing import RETRY_EVERY
from runtime.store.sql.archive import SqlArchive
from tests.bot.commands.test_erasure import reading
from tests.fakes import samples
from tests.fakes.embeddings_api import FakeEmbeddings
from tests.fakes.model import Answer, Refusal
from tests.fakes.waiting import until
from tests.process import longthread
from tests.world import (
    ADMIN,
    GROUP,
    Gate,
    calling,
    chatty,
    everything,
    said,
    wants_summary,
)

ANN, BOB = 1002, 1003
NAMES = {ANN: "Ann", BOB: "Bob", ADMIN: "Cy"}
WORD = "xylophone"
SMALL = {"compaction": {"threshold_messages": 8, "recent_keep": 2}}


class Group:
    def __init__(self, world):
        self.world, self.model, self.telegram = world, world.model, world.telegram
        self.folder = world.data / "workspaces" / f"telegram%3A{GROUP}"

    async def start(self, **options):
        await self.world.start(channels={"telegram": {"allow_chats": [GROUP]}}, **options)

    async def say(self, user, text, **fields):
        return await self.world.say(text, user=user, chat=GROUP, name=NAMES[user], **fields)

    async def ask(self, user, text, **fields):
        return await self.say(user, f"{self.telegram.mention} {text}", **fields)

    async def fill(self, turns):
        for number in range(turns):
            await self.ask(BOB, f"filler {number} " + "and so on " * 10)

    async def forget(self, user=ANN, word=WORD):
        """Returns the next request, as text. Neither it nor the disk may hold the word."""
        assert self.holders(word)
        asked = len(self.model.requests)
        assert (await self.say(user, "/forget me confirm"))[0] == MEMBER_FORGOTTEN
        assert self.holders(word) == []
        self.model.respond = keeping_words
        assert (await self.ask(BOB, "next"))[0] == "re: next"
        assert word not in repr(self.model.requests[asked:]).lower()
        request = next(seen for seen in self.model.requests[asked:] if said(seen) == "next")
        return request.system + everything(request)

    def holders(self, word=WORD):
        """By another process: closing the database's file would drop this one's locks on it."""
        command = ["grep", "-rliF", "-e", word, "-e", json.dumps(word)[1:-1], self.world.data]
        files = subprocess.run(command, capture_output=True, text=True).stdout.split()
        return files + (self.world.tables_with(word) if self.world.store_url else [])


@pytest.fixture
def group(world, monkeypatch):
    monkeypatch.setattr(erasures, "POLL", 0.01)
    return Group(world)


def keeping_words(seen):
    """A summary that keeps the telling words, and an answer that is shorter than its question."""
    if wants_summary(seen):
        return " ".join(word for word in (WORD, "tuba", "banjo") if word in everything(seen)) + "."
    return chatty(seen)


async def test_their_turns_and_talk_go_and_the_others_stay(group):
    await group.start()
    await group.say(BOB, "I play the tuba")
    await group.say(ANN, f"I play the {WORD}")
    await group.ask(ANN, f"tune my {WORD}")
    await group.say(ANN, f"{WORD} again")
    await group.say(ADMIN, "a banjo here")
    await group.ask(BOB, "hello")
    await group.say(BOB, "a harp, too")
    await group.ask(ANN, f"{WORD}!")
    request = await group.forget()
    assert [request.count(word) for word in ("tuba", "banjo", "harp", "re: hello")] == [1] * 4
    assert "Ann" not in request
    assert "tuba" in (await group.say(BOB, "/search tuba"))[0]
    await group.world.restart()
    await group.ask(BOB, "later")
    assert (group.world.last.system + everything(group.world.last)).startswith(request)


async def test_it_asks_first_and_the_button_is_only_for_who_asked(group):
    await group.start()
    await group.say(ANN, WORD)
    await group.say(BOB, "tuba")
    assert await group.say(ANN, "/Forget  ME") == [CONFIRM_MEMBER]
    assert await group.say(ANN, "/forget me cancel") == [texts.NOT_FORGOTTEN]
    await group.say(ANN, "/forget me")
    question = group.telegram.sent[-1]
    for user, answer in ((BOB, NOT_YOUR_BUTTON), (ANN, MEMBER_FORGOTTEN)):
        assert group.holders()
        group.telegram.press("Erase my words", user, under=question)
        await until(lambda answer=answer: group.telegram.texts(GROUP)[-1] == answer)
    assert not group.holders()
    assert group.holders("tuba")


async def test_in_a_direct_chat_it_erases_the_chat(world):
    await world.start()
    await world.say(WORD)
    assert await world.say("/forget me") == [texts.CONFIRM_FORGET]
    assert await world.say("/forget me confirm") == [texts.FORGOTTEN]


async def test_someone_who_said_nothing_changes_nothing(group):
    await group.start(profile=SMALL)
    await group.fill(5)
    before = group.world.rows("SELECT * FROM transcript")
    assert await group.say(ANN, "/forget me confirm") == [MEMBER_FORGOTTEN]
    assert group.world.rows("SELECT * FROM transcript ORDER BY id")[:-1] == sorted(before)


async def test_quotations_and_forwards_of_them_go(group):
    await group.start()
    tg = group.telegram
    await group.say(BOB, "tuba")
    bobs = tg.said[-1]
    await group.ask(ANN, f"my {WORD} is red")
    anns, answer = tg.said[-1], tg.sent[-1]
    await group.say(BOB, "nice one", reply_to=anns)
    await group.ask(BOB, "which colour?", reply_to=anns, quote={"text": WORD, "position": 19})
    await group.say(BOB, "really?", reply_to=answer)
    await group.ask(ADMIN, "what is that?", reply_to=bobs)
    await group.world.post(f"my {WORD} is red", user=BOB, chat=GROUP, forward_from="Ann")
    await until(lambda: group.world.clock.advance(1) or group.world.kinds()[-1] == "context")
    request = await group.forget()
    assert all(text in request for text in ("nice one", "which colour?", "really?"))
    assert request.count("[In reply to:]") == request.count("[In reply to:]\n> tuba") == 1


async def test_a_quotation_of_a_message_that_the_bot_never_got_goes_too(group):
    await group.start()
    await group.say(BOB, "hi")
    for user, text in ((ANN, f"my {WORD}"), (ADMIN, "my banjo")):
        unseen = group.telegram.said[0] | {"text": text}
        unseen["from"] = unseen["from"] | {"id": user}
        group.model.respond = lambda seen, text=text: f"They said: {text}."
        await group.ask(BOB, "what is this?", reply_to=unseen)
    assert "> my banjo" in await group.forget()


async def test_quotations_that_were_stored_without_an_author_are_matched_by_text(group):
    await group.start()
    for user, text in ((ANN, WORD), (ADMIN, "banjo")):
        await group.say(user, text)
        anonymous = {key: value for key, value in group.telegram.said[-1].items() if key != "from"}
        await group.say(BOB, "hm", reply_to=anonymous)
        await group.ask(BOB, "what?", reply_to=anonymous)
    assert (await group.forget()).count("[In reply to:]") == 2


@pytest.mark.parametrize("word", [WORD, "木琴", "जलतरंग", "ксилофон"])
async def test_what_the_bot_repeated_to_others_is_blanked(group, word):
    await group.start()
    await group.say(ANN, f"I own: {word}")
    group.model.respond = calling(
        ("search_history", {"query": "own"}),
        ("read_history", {"start": 1, "end": 2}),
        ("write_file", {"path": "band.txt", "content": f"tuba\n{word}\n"}),
        then=f"There is a **{word}**, and your tuba.",
    )
    await group.ask(BOB, "what instruments are there, beside my tuba?")
    assert "There is a **[…]**, and your tuba." in await group.forget(word=word)
    assert (group.folder / "band.txt").read_text() == "tuba\n[…]\n"


async def test_reasoning_and_shortened_results_go(claude_world):
    group = Group(claude_world)
    await group.start(profile={"max_tool_result_chars": 100_000, "max_context_tokens": 4000})
    await group.say(ANN, f"my {WORD} " + "is long " * 1000)
    answers = iter(
        [Answer(calls=[("read_history", {"start": 1, "end": 1})], reasoning=f"a {WORD}"), "ok"]
    )
    group.model.respond = lambda seen: next(answers)
    await group.ask(BOB, "read it")
    assert group.world.rows("SELECT 1 FROM views WHERE record LIKE ?", f"%{WORD}%")
    assert "read it" in await group.forget()


async def test_a_recalled_block_goes(group):
    await group.start(profile={"max_history_messages": 4, "compaction": {"strategy": "off"}})
    await group.ask(ANN, f"my instrument is a {WORD}")
    await group.fill(3)
    await group.ask(BOB, "which instrument was it?")
    assert WORD in everything(group.world.last)
    assert "which instrument was it?" in await group.forget()


@pytest.mark.parametrize("strategy", ["model", "rules"])
async def test_summaries_are_written_anew_and_checkpoints_still_work(group, strategy):
    group.model.respond = keeping_words
    await group.start(profile={"compaction": SMALL["compaction"] | {"strategy": strategy}})
    await group.ask(BOB, "I play the tuba")
    await group.ask(ANN, f"I play the {WORD}")
    await group.fill(4)
    await group.say(ADMIN, "/checkpoint mid")
    await group.fill(6)
    assert WORD in (await group.say(BOB, "/summary"))[0]
    await group.forget()
    assert "tuba" in (await group.say(BOB, "/summary"))[0]
    for command in ("/summary undo", "/rewind mid", "/undo", "/retry", "/compact", "/rewind"):
        await group.say(ADMIN, command)
        assert (await group.ask(BOB, "still there?"))[0] == "re: still there?"
    assert not group.holders()


async def test_a_summary_from_before_they_came_returns_with_the_turns_since(group):
    group.model.respond = keeping_words
    await group.start(profile={"compaction": {"recent_keep": 2}})
    for user, word in ((BOB, "tuba"), (ANN, WORD)):
        await group.ask(user, f"I play the {word}")
        await group.fill(2)
        await group.say(ADMIN, "/compact")
    asked = len(group.model.requests)
    request = await group.forget()
    assert "> tuba." in request
    assert request.count("re: filler") == 3
    assert len(group.model.requests) == asked + 1


async def test_a_summary_that_is_being_written_is_dropped(group):
    gate = group.model.respond = Gate(wants_summary, keeping_words)
    await group.start(profile={"compaction": {"recent_keep": 2}})
    await group.ask(ANN, f"I play the {WORD}")
    await group.fill(2)
    await group.world.post("/compact", chat=GROUP)
    await gate.reached()
    await group.world.post("/forget me confirm", user=ANN, chat=GROUP)
    await until(lambda: MEMBER_FORGOTTEN in group.telegram.texts(GROUP))
    gate.opened.set()
    await group.fill(1)
    assert not group.holders()


async def test_their_notes_pins_and_checkpoint_names_go(group):
    await group.start()
    for user, note in ((ADMIN, "Someone is musical"), (BOB, "Bob has a tuba")):
        group.model.respond = calling(("remember", {"note": note}))
        await group.ask(user, "note that")
    await group.say(ADMIN, "/pin", reply_to=group.telegram.said[-1])
    await group.say(ADMIN, f"/pin the {WORD} rule")
    await group.say(ADMIN, f"/checkpoint {WORD}")
    await group.say(ADMIN, f"/rewind {WORD}")
    await group.say(ADMIN, "/new")
    request = await group.forget(ADMIN)
    assert "Bob has a tuba" in request
    assert "note that" in request  # Bob's message, which stays pinned
    assert not group.holders("musical")


async def test_a_pin_of_their_message_goes(group):
    await group.start()
    await group.say(ANN, WORD)
    await group.say(ADMIN, "/pin", reply_to=group.telegram.said[-1])
    await group.say(ADMIN, "/pin be kind")
    assert "be kind" in await group.forget()


async def test_their_files_go(group):
    await group.start()
    long = "la " * 20_000 + WORD
    await group.ask(ANN, "read", document=("mine.txt", long.encode(), "text/plain"))
    await group.ask(BOB, "read", document=("bobs.txt", b"tuba", "text/plain"))
    await group.ask(ANN, "and this", reply_to=group.telegram.said[-1])
    await group.say(ANN, None, document=("unasked.txt", WORD.encode(), "text/plain"))
    await group.ask(BOB, "what is in it?", reply_to=group.telegram.said[-1])
    await group.say(ANN, None, photo=samples.picture())
    await group.ask(BOB, "and in this?", reply_to=group.telegram.said[-1])
    group.model.respond = calling(("write_file", {"path": "./a/diary.txt", "content": "dear"}))
    await group.ask(ANN, "start a diary")
    read = "read_file", {"path": "attachments/mine.txt", "offset": 59_000}
    group.model.respond = calling(read, then=f"It ends with {WORD}.")
    await group.ask(BOB, "how does it end?")
    await group.ask(BOB, "look", photo=samples.picture(size=(3, 3)))
    await group.forget()
    left = [file.name for file in group.folder.rglob("*") if file.is_file()]
    assert [name for name in left if name.endswith(".txt")] == ["bobs.txt"]
    assert len(left) <= 2
    assert sum(message.images for message in group.world.last.messages) == 1


async def test_their_jobs_and_what_those_delivered_go(group):
    await group.start()
    for user, word in ((ANN, WORD), (BOB, "tuba")):
        job = {"action": "add", "prompt": f"tune the {word}", "cron": "0 * * * *"}
        group.model.respond = calling(("schedule", job))
        await group.ask(user, "remind me")
    group.model.respond = said
    group.world.clock.advance(3600)
    await until(lambda: group.world.kinds().count("context") == 2)
    await group.world.daemon.settled()
    assert "tune the tuba" in await group.forget()
    assert group.world.rows("SELECT maker FROM jobs") == [(f"telegram:{BOB}",)]


@pytest.mark.parametrize("first", [ANN, BOB])
async def test_their_messages_that_wait_out_an_outage_go(group, first):
    def down(seen):
        raise Refusal("Service unavailable", 503)

    group.model.respond = down
    await group.start()
    assert await group.ask(first, WORD if first == ANN else "tuba") == [texts.POSTPONED]
    await group.say(ANN, f"a {WORD}")
    await group.ask(ADMIN, "banjo", reply_to=group.telegram.said[-1])
    await group.ask(ANN, f"the {WORD}?")
    assert MEMBER_FORGOTTEN in await group.say(ANN, "/forget me confirm")
    group.model.respond = chatty
    group.world.clock.advance(RETRY_EVERY)
    await until(lambda: "re: banjo" in group.telegram.texts(GROUP))
    await group.world.daemon.settled()
    assert ("re: tuba" in group.telegram.texts(GROUP)) == (first == BOB)
    assert not group.holders()


@pytest.mark.parametrize("stored", [False, True])
async def test_after_a_stop_in_the_middle_it_is_finished(group, monkeypatch, stored):
    erase, reached = SqlArchive.erase_member, asyncio.Event()

    async def hang(archive, erasure):
        if stored:
            await erase(archive, erasure)
        reached.set()
        await asyncio.Event().wait()

    await group.start()
    await group.ask(BOB, "tuba")
    await group.ask(ANN, "read", document=("mine.txt", WORD.encode(), "text/plain"))
    with monkeypatch.context() as patch:
        patch.setattr(SqlArchive, "erase_member", hang)
        await group.world.post("/forget me confirm", user=ANN, chat=GROUP)
        await reached.wait()
    await group.world.restart()
    await until(lambda: MEMBER_FORGOTTEN in group.telegram.texts(GROUP))
    assert not group.holders()
    await group.ask(BOB, "next")
    assert "re: tuba" in everything(group.world.last)


@pytest.mark.sqlite_only
async def test_a_reader_delays_it_across_a_restart(group):
    await group.start()
    await group.ask(ANN, WORD)
    with reading(group.world):
        assert await group.say(ANN, "/forget me confirm") == [MEMBER_DELAYED]
        await group.world.restart()
        await group.ask(ANN, "a new banjo")
    await until(lambda: MEMBER_FORGOTTEN in group.telegram.texts(GROUP))
    assert not group.holders()
    assert group.holders("banjo")


async def test_the_export_can_be_imported(group):
    await group.start(profile=SMALL)
    await group.ask(ANN, WORD)
    await group.fill(5)
    await group.ask(ANN, WORD)
    await group.say(ADMIN, "/undo")
    await group.forget()
    await group.say(ADMIN, "/export")
    _, export = group.telegram.sent[-1].file
    config = group.world.config_file()
    arguments = "sessions", "import", "-", "--session", "console:copy", "--config", config
    assert (await longthread(*arguments, stdin=export.decode())).code == 0


async def test_an_imported_chat_still_knows_who_wrote_what(group):
    await group.start()
    await group.ask(BOB, "tuba")
    for command in (f"/pin a {WORD}", f"/checkpoint {WORD}", "/new", "/rewind", "/export"):
        await group.say(ADMIN, command)
    _, export = group.telegram.sent[-1].file
    await group.say(ADMIN, "/forget confirm")
    await group.world.stop()
    arguments = "sessions", "import", "-", "--config", group.world.config_file()
    assert (await longthread(*arguments, stdin=export.decode())).code == 0
    await group.start()
    assert "tuba" in await group.forget(ADMIN)


async def test_on_discord(world):
    dc = world.discord
    await world.start(platforms=["discord"])

    async def say(text, user, **fields):
        await dc.say(text, user, dc.channel, **fields)
        await until(lambda: world.rows("SELECT 1 FROM inbox WHERE key = ?", f"discord:{dc.said}"))
        await world.daemon.settled()
        return dc.said

    anns = await say(f"my {WORD}", 2001)
    await say(f"{dc.mention} what is that?", 2002, reply_to=anns)
    await say("/forget me confirm", 2001)
    await until(lambda: MEMBER_FORGOTTEN in dc.texts(dc.channel))
    assert not Group(world).holders()


async def test_small_words_of_theirs_stay_in_answers_and_a_short_secret_goes(group):
    await group.start()
    await group.say(ANN, "What about this: I have HIV")
    group.model.respond = lambda seen: "What about HIV? This would have to wait."
    await group.ask(BOB, "news?")
    assert "What about […]? This would have to wait." in await group.forget(word="have hiv")


async def test_another_members_file_loses_only_what_a_tool_wrote_of_their_words(group):
    await group.start()
    group.world.put_file("band.txt", "We meet on Tuesday.\ntuba\n", GROUP)
    edit = {"path": "band.txt", "old_text": "tuba", "new_text": f"tuba, {WORD}"}
    group.model.respond = calling(("edit_file", edit))
    await group.ask(ANN, f"add my {WORD} for Tuesday")
    await group.forget()
    assert (group.folder / "band.txt").read_text() == "We meet on Tuesday.\ntuba, […]\n"


async def test_their_photos_go_from_the_workspace_and_from_replies(group):
    await group.start()
    await group.ask(ANN, WORD, photo=samples.picture())
    await group.say(ANN, None, document=("scan.png", samples.picture(size=(5, 5)), "image/png"))
    bobs = samples.picture(size=(3, 3))
    await group.ask(BOB, "like mine?", photo=bobs, reply_to=group.telegram.said[-1])
    assert sum(message.images for message in group.world.last.messages) == 3
    await group.forget()
    assert [file.read_bytes() for file in group.folder.rglob("*.*")] == [bobs]
    assert sum(message.images for message in group.world.last.messages) == 1


async def test_a_note_goes_that_they_edited_or_that_another_saved_from_them(group):
    await group.start()
    await group.say(ADMIN, "The banjo hides upstairs")
    for text, note in (("I own a tuba", "Bob owns a tuba"), ("note it", "Banjo hides upstairs")):
        group.model.respond = calling(("remember", {"note": note}))
        await group.ask(BOB, text)
    group.model.respond = calling(("remember", {"note": "Something"}))
    await group.ask(BOB, "one more")
    await group.say(ADMIN, f"/memory edit 3 Bring the {WORD}")
    await group.say(ADMIN, "Who owns that?")
    group.model.respond = calling(("remember", {"note": "x", "replaces": "9"}), then=f"A {WORD}.")
    await group.ask(BOB, "and what to take?")
    await group.forget(ADMIN)
    assert not group.holders("upstairs")
    [notes] = await group.say(BOB, "/memory")
    assert "Bob owns a tuba" in notes
    assert "[…]" not in notes


async def test_what_a_deleted_job_of_theirs_delivered_goes(group):
    await group.start()
    job = {"action": "add", "prompt": f"tune the {WORD}", "cron": "0 * * * *"}
    group.model.respond = calling(("schedule", job))
    await group.ask(ANN, "remind me of my chore")
    group.model.respond = said
    group.world.clock.advance(3600)
    await until(lambda: "context" in group.world.kinds())
    await group.say(ANN, "/jobs delete 1")
    assert not group.world.rows("SELECT 1 FROM jobs")
    await group.forget()


async def test_their_job_that_is_running_delivers_nothing(group):
    await group.start()
    job = {"action": "add", "prompt": f"tune the {WORD}", "cron": "0 * * * *"}
    group.model.respond = calling(("schedule", job))
    await group.ask(ANN, "remind me")
    gate = group.model.respond = Gate(lambda seen: True, said)
    group.world.clock.advance(3600)
    await gate.reached()
    await group.world.post("/forget me confirm", user=ANN, chat=GROUP)
    await until(lambda: MEMBER_FORGOTTEN in group.telegram.texts(GROUP))
    gate.opened.set()
    await group.world.daemon.settled()
    assert group.telegram.texts(GROUP)[-1] == MEMBER_FORGOTTEN
    assert not group.holders()


async def test_it_waits_for_a_turn_under_way_and_covers_its_answer(group):
    await group.start()
    await group.say(ANN, f"my {WORD}")
    anns = group.telegram.said[-1]
    gate = group.model.respond = Gate(lambda seen: "what?" in said(seen), lambda _: f"A {WORD}.")
    await group.world.post(f"{group.telegram.mention} what?", user=BOB, chat=GROUP)
    await gate.reached()
    await group.world.post(f"{WORD} again", user=ANN, chat=GROUP)
    await group.world.post("/forget me confirm", user=ANN, chat=GROUP)
    await group.world.post("a banjo", user=ADMIN, chat=GROUP, reply_to=anns)
    gate.opened.set()
    await until(lambda: MEMBER_FORGOTTEN in group.telegram.texts(GROUP))
    await group.world.daemon.settled()
    assert not group.holders()
    assert group.holders("a banjo")
    assert WORD not in (await group.say(BOB, "/why"))[0]


async def test_their_overheard_talk_is_neither_recalled_nor_found_nor_embedded_again(group):
    async with FakeEmbeddings() as embeddings:
        await group.start(embeddings=embeddings.settings, profile={"max_context_tokens": 4000})
        for user, text in ((ANN, "my instrument"), (ANN, f"a {WORD}"), (BOB, "instrument: tuba")):
            await group.say(user, text)
        for number in range(40):
            await group.say(ADMIN, f"filler {number} " + "and so on " * 10)
        await group.ask(BOB, "which instrument do people play?")
        assert WORD in everything(group.world.last)
        await until(lambda: WORD in repr(embeddings.inputs))
        await group.forget()
        embeddings.inputs.clear()
        group.model.respond = calling(("search_history", {"query": "instrument"}))
        await group.ask(BOB, "what was that instrument?")
        assert "tuba" in group.world.last.messages[-1].text
        assert "Ann" not in everything(group.world.last)
        assert WORD not in everything(group.world.last) + repr(embeddings.inputs)


async def test_another_members_name_and_note_stay_readable(world):
    group = Group(world)
    await group.start()
    await group.ask(ANN, f"Bob prefers the {WORD}")
    world.model.respond = calling(("remember", {"note": "Bob prefers metres."}), then="Yes, Bob.")
    await group.ask(BOB, "always use metres")
    request = await group.forget()
    assert "Yes, Bob." in request
    assert "Bob: always use metres" in request


async def test_the_index_is_rebuilt_before_anyone_asks(world):
    group = Group(world)
    await group.start()
    await group.say(BOB, "the cabin code is 4711")
    await group.say(ANN, WORD)
    await group.say(ANN, "/forget me confirm")
    await until(lambda: world.rows("SELECT 1 FROM indexed_chats WHERE entries = 1"))
