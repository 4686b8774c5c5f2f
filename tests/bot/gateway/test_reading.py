"""What the dashboard reads."""

import pytest

from bot.auth.client import call
from bot.config.load import settings_from
from bot.gateway.reading import PAGE
from runtime.errors import StartError
from tests.bot.gateway.caller import SMALL
from tests.fakes.waiting import until
from tests.world import ADMIN, GROUP, MEMBER, SUMMARY

CHAT = f"telegram:{ADMIN}"
DIGEST = {"name": "digest", "cron": "0 8 * * *", "prompt": "news", "deliver_to": CHAT}


async def test_a_session_shows_its_view_and_what_has_left_it(api, world):
    await api.start(profile=SMALL)
    await world.talk(4)
    await world.say("/pin the key is blue")
    socket = await api.connect()
    view = await socket.call("session/view", session_id=CHAT)
    assert (view["summary"], view["pins"], view["turns"]) == (SUMMARY, ["the key is blue"], 2)
    assert sum(view["parts"].values()) == pytest.approx(view["tokens"], abs=len(view["parts"]))
    page = await socket.call("session/transcript", session_id=CHAT)
    assert [entry["place"] for entry in page["entries"]] == ["summarised"] * 4 + ["in view"] * 5
    sizes = await socket.call("session/sizes", session_id=CHAT)
    assert [e["type"] for e in sizes["events"]] == ["turn_finished"] * 4 + ["compact_completed"]


async def test_pages_hold_everything_once(api):
    await api.start(profile={"max_history_messages": 100, "compaction": {"strategy": "off"}})
    for number in range(PAGE // 2 + 2):
        await api.chat(str(number))
    socket = await api.connect()
    for method, items in (("session/transcript", "entries"), ("session/messages", "events")):
        newer = await socket.call(method, session_id="api:test")
        older = await socket.call(method, session_id="api:test", before=newer["before"])
        assert (len(newer[items]), older["before"]) == (PAGE, None)
        asked = [item["text"] for item in older[items] + newer[items]][::2]
        assert asked == [str(number) for number in range(PAGE // 2 + 2)]


async def test_sessions_are_listed_newest_first_and_a_search_is_plain_text(api, world):
    await api.start()
    for name in ("a_b", "axb", "Last"):
        world.clock.advance(1)
        await api.chat("hi", name)
    socket = await api.connect()

    async def names(**params):
        page = await socket.call("session/list", **params)
        return [(one["session_id"], one["entries"]) for one in page["sessions"]], page["total"]

    assert await names(offset=1) == ([("api:axb", 2), ("api:a_b", 2)], 3)
    assert await names(search="A_B") == ([("api:a_b", 2)], 1)
    assert await names(search="%' OR 1 --\ud800") == ([], 0)
    assert (await socket.call("session/view", session_id="nobody"))["turns"] == 0
    assert (await names())[1] == 3


async def test_usage_is_split_by_day(api, world):
    await api.start()
    await world.say("one")
    world.clock.advance(86_400)
    await world.say("two", user=MEMBER)
    days = await (await api.connect()).call("usage/days", days=3)
    assert [day["day"] for day in days] == ["2027-03-02", "2027-03-03", "2027-03-04"]
    chats = [[line["name"] for line in day["chats"]] for day in days]
    assert chats == [[], [CHAT], [f"telegram:{MEMBER}"]]


async def test_a_job_is_run_by_name_and_its_run_is_listed(api, world):
    await api.start(jobs=[DIGEST])
    await world.say("hello")
    settings = settings_from(world.config(**world._options))
    run = await call(settings, "jobs/run", name="digest")
    assert (run["state"], run["text"]) == ("ok", "re: news")
    (job,) = (await (await api.connect()).call("jobs/list"))["jobs"]
    assert [one["id"] for one in job["runs"]] == [run["id"]]
    with pytest.raises(StartError, match='Did you mean "digest"'):
        await call(settings, "jobs/run", name="digets")


async def test_what_retention_deletes_is_charted(api, world):
    await api.start(limits={"retention_days": 1})
    await world.say("old")
    await until(lambda: world.clock.advance(3600) or world.events("history_expired"))
    sizes = await (await api.connect()).call("session/sizes", session_id=CHAT)
    assert sizes["events"][-1]["type"] == "history_expired"


async def test_pages_step_over_what_forget_me_has_erased(api, world):
    await api.start()
    await world.say("first", chat=GROUP)
    for number in range(2 * PAGE):
        world.telegram.say(f"gone {number}", chat=GROUP, user=MEMBER)
    await world.say("/forget me confirm", chat=GROUP, user=MEMBER)
    page = await (await api.connect()).call("session/transcript", session_id=f"telegram:{GROUP}")
    assert (page["entries"][0]["text"], page["before"], page["after"]) == ("first", None, None)
