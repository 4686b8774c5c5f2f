"""Messages that are answered together, and replies, forwards and edits."""

import asyncio

import pytest

from bot import texts
from bot.inbox.batching import WAIT_FOR_PARTS
from runtime.context.preamble import UNOPENED
from tests.fakes.waiting import until
from tests.world import ADMIN, GROUP, MEMBER, Gate, calling, chatty, everything, said


async def during_a_turn(world, messages, respond=chatty, chat=None, **options):
    """Post (user, text) pairs while a turn is held. A leading @ mentions the bot."""
    world.model.respond = gate = Gate(lambda seen: said(seen) == "first", respond)
    await world.start(**options)
    for user, text in [(ADMIN, "@first"), *messages]:
        await world.post(text.replace("@", f"{world.telegram.mention} "), user=user, chat=chat)
        await gate.reached()
    gate.opened.set()
    await world.daemon.settled()
    return [said(seen) for seen in world.model.requests[1:]]


async def test_what_comes_during_a_turn_is_one_turn_up_to_a_command(world):
    lines = ["a", "b", "/checkpoint", "c", "d"]
    assert await during_a_turn(world, [(ADMIN, text) for text in lines]) == ["a\n\nb", "c\n\nd"]
    assert world.rows("SELECT count(*) FROM inbox WHERE done = 0") == [(0,)]


async def test_a_turn_never_has_another_senders_words_or_rights(world):
    messages = [(ADMIN, "@a"), (MEMBER, "@x"), (ADMIN, "@b"), (MEMBER, "@y")]
    agents = {"default": {"tools": {"admin_only": ["list_files"]}}}
    await during_a_turn(world, messages, calling(("list_files", {})), GROUP, agents=agents)

    def results():
        rounds = (seen for seen in world.model.requests if seen.messages[-1].role == "tool")
        return [(said(seen), "for admins" in seen.messages[-1].text) for seen in rounds]

    assert results() == [("first", False), ("a\n\nb", False), ("x\n\ny", True)]
    await world.say("/retry", chat=GROUP)
    assert results()[-1] == ("x\n\ny", True)


async def test_talk_between_two_joined_messages_is_in_view(world):
    messages = [(ADMIN, "@a"), (MEMBER, "lunch at noon"), (ADMIN, "@when is it?")]
    assert await during_a_turn(world, messages, chat=GROUP) == ["a\n\nwhen is it?"]
    assert "lunch at noon" in world.last.messages[-1].text


async def test_a_joined_turn_that_is_cut_off_resumes_once_with_all_its_parts(world):
    first, second = Gate(lambda seen: True), Gate(lambda seen: True)
    world.model.respond = first
    await world.start()
    for text in ("first", "a", "b"):
        await world.post(text)
        await first.reached()
    world.model.respond = second
    first.opened.set()
    await second.reached()
    await until(lambda: not world.rows("SELECT * FROM outbox"))
    world.model.respond = chatty
    await world.restart()
    await world.daemon.settled()
    assert world.telegram.texts(ADMIN) == ["re: first", "re: a\n\nb"]


async def test_a_paste_split_in_three_is_one_turn_though_its_parts_come_apart(world):
    pauses, sleep = asyncio.Queue(), world.clock.sleep

    async def held(seconds):
        await (pauses.get() if seconds == WAIT_FOR_PARTS else sleep(seconds))

    world.clock.sleep = held
    await world.start()
    parts = [f"{world.telegram.mention} ".ljust(4096, "a"), "b" * 4096, "the end"]
    await world.post(parts[0], chat=GROUP)
    for part in parts[1:]:
        await world.post("meanwhile", user=MEMBER, chat=GROUP)
        await world.post(part, chat=GROUP)
        pauses.put_nowait(None)
        await until(pauses.empty)
    await world.daemon.settled()
    (seen,) = world.model.requests
    assert said(seen).endswith(f"aaa\n\n{parts[1]}\n\nthe end")


async def test_the_model_sees_what_is_replied_to_also_on_a_retry(world):
    await world.start()
    await world.say("the code is 4711")
    quoted = world.telegram.said[-1]
    await world.say("/new")
    await world.say("what is this?", reply_to=quoted)
    await world.say("/retry")
    for seen in world.model.requests[-2:]:
        assert "[In reply to:]\n> the code is 4711\n" in everything(seen)


async def test_a_forward_is_quoted_and_never_a_command(world):
    await world.start()
    await world.say("/forget confirm", forward_from="Mallory")
    assert said(world.last) == "[Forwarded from “Mallory”:]\n> /forget confirm"


async def test_a_quick_edit_is_answered_a_late_one_is_context_and_none_is_a_command(world):
    await world.start()
    await world.say("waht")
    for text, after in (("what", 5), ("/new", 6), ("much later", 600)):
        world.telegram.edit(text, after=after)
        await until(lambda: not world.telegram.unconfirmed)
        await world.daemon.settled()
    assert said(world.last) == "[Edited an earlier message to read:]\nwhat"
    assert world.kinds() == ["user", "assistant"] * 2 + ["context"] * 2


async def test_what_a_group_posts_among_itself_is_noted_and_not_fetched(world):
    await world.start()
    await world.say(None, user=MEMBER, chat=GROUP, document=("plan.txt", b"secret", "text/plain"))
    await world.say(f"{world.telegram.mention} hi", chat=GROUP)
    assert "[Posted a file “plan.txt”, which you have not opened.]" in everything(world.last)
    assert not [*world.data.glob("workspaces/*/**/*.txt")]


async def test_a_file_that_is_replied_to_is_opened_and_not_taken_for_the_askers(world):
    await world.start()
    await world.say(None, user=MEMBER, chat=GROUP, document=("plan.txt", b"noon", "text/plain"))
    await world.say(f"{world.telegram.mention} when?", chat=GROUP, reply_to=world.telegram.said[-1])
    assert "from the one that it replies to: the file “plan.txt”" in said(world.last)
    assert said(world.last).endswith("> noon")


@pytest.mark.parametrize("chat", [None, GROUP])
async def test_a_comment_and_the_forwards_behind_it_are_one_turn(world, chat):
    """Telegram sends the comment first."""
    await world.start()
    world.telegram.say(f"{world.telegram.mention} true?", chat=chat)
    world.telegram.say("cats fly", chat=chat, forward_from="Ann")
    await world.say("dogs too", chat=chat, forward_from="Ann")
    (seen,) = world.model.requests
    assert said(seen).startswith("true?") and said(seen).endswith("> dogs too")


async def test_an_earlier_question_is_no_comment_on_a_forward(world):
    await world.start()
    world.telegram.say("true?", date=int(world.telegram.now()) - 5)
    await world.say("cats fly", forward_from="Ann")
    assert len(world.model.requests) == 2


async def test_what_is_sent_in_one_go_counts_once_toward_the_rate_limit(world):
    world.telegram.now = world.clock.now
    await world.start(limits={"messages_per_minute": 3})
    for number in range(8):
        world.telegram.say(f"part {number}", user=MEMBER, forward_from="Ann")
    assert len(await world.say("the last", user=MEMBER, forward_from="Ann")) == 1
    assert await world.say("well?", user=MEMBER) == ["re: well?"]
    assert await world.say("and?", user=MEMBER) == ["re: and?"]
    assert await world.say("more", user=MEMBER, forward_from="Ann") == [texts.SLOW_DOWN]


async def test_who_replies_to_a_file_is_not_said_to_have_posted_it(world):
    await world.start()
    await world.say(None, user=MEMBER, chat=GROUP, document=("plan.txt", b"noon", "text/plain"))
    await world.say("thanks", chat=GROUP, reply_to=world.telegram.said[-1])
    await world.say(f"{world.telegram.mention} hi", chat=GROUP)
    assert everything(world.last).count("[Posted a file") == 1


async def test_a_question_about_a_video_says_that_it_was_not_opened(world):
    await world.start()
    video = {"file_id": "v", "file_unique_id": "v", "width": 1, "height": 1, "duration": 1}
    await world.say(None, user=MEMBER, chat=GROUP, video=video)
    await world.say(f"{world.telegram.mention} who?", chat=GROUP, reply_to=world.telegram.said[-1])
    assert texts.posted("video", "") in everything(world.last)


async def test_a_retry_knows_of_an_attachment_that_was_never_opened(world):
    await world.start()
    await world.say(None, document=("empty.txt", b"", "text/plain"))
    await world.say("/retry")
    assert said(world.last) == UNOPENED


async def test_only_in_a_group_does_the_first_piece_point_at_its_question(world):
    world.model.respond = lambda _: "word " * 1000
    await world.start()
    await world.say("hi")
    await world.say(f"{world.telegram.mention} hi", chat=GROUP)
    question = world.telegram.said[-1]["message_id"]
    assert [sent.reply_to for sent in world.telegram.sent] == [None, None, question, None]
