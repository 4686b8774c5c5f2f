"""Personas, skills, subagents and /model."""

import json
import re

import aiohttp
import pytest

from bot import texts
from bot.config.load import settings_from
from bot.config.persona import read_skills
from bot.config.report import report
from runtime.tokens import estimate_tokens
from tests.fakes.model import Answer
from tests.fakes.openai_api import FakeOpenAI
from tests.fakes.waiting import until
from tests.world import ADMIN, GROUP, MEMBER, Gate, calling, everything, said

SKILL = "---\nname: brew\ndescription: Making coffee\n---\n\nGrind finely. See doses.md."


def skill(world, text=SKILL, name="brew"):
    folder = world.folder / "persona" / "skills" / name
    folder.mkdir(parents=True)
    (folder / "SKILL.md").write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


async def result(world, tool, **arguments):
    world.model.respond = calling((tool, arguments))
    await world.say("go")
    return world.last.messages[-1].text


@pytest.mark.parametrize("compact", [True, False])
async def test_the_default_prompt_and_tools_stay_under_1500_tokens(world, compact):
    skill(world)
    persona = {"default": {"persona_dir": str(world.folder / "persona")}}
    await world.start(agents=persona, profile={"compact_context": compact})
    await world.say("hi")
    assert set(world.last.tools) == {
        "chart",
        *("read_file", "write_file", "edit_file", "list_files", "send_file", "search_history"),
        *("read_history", "remember", "schedule", "web_fetch", "load_skill", "subagent"),
        "delete_file",
    }
    sent = json.dumps(world.last.body["tools"], separators=(",", ":"))
    assert estimate_tokens(world.last.system, sent) < 1500


async def test_a_skill_is_loaded_in_layers(world):
    folder = skill(world)
    (folder / "doses.md").write_text("18 g")
    (folder / ".env").write_text("hidden")
    (folder / "out.md").symlink_to(world.config_file())
    await world.start(agents={"default": {"persona_dir": str(world.folder / "persona")}})
    await world.say("hi")
    assert "- brew: Making coffee" in world.last.system
    assert "Grind" not in world.last.system + everything(world.last)
    body = await result(world, "load_skill", name="Brew")
    assert body == "Grind finely. See doses.md.\n\nFurther files: doses.md."
    assert await result(world, "load_skill", name="brew", file="doses.md") == "18 g"
    for file in (".env", "out.md", "../../../config.toml", "/etc/hostname"):
        assert "no such file" in await result(world, "load_skill", name="brew", file=file)
    assert "Skills: brew" in await result(world, "load_skill", name="../brew")


@pytest.mark.parametrize(
    "text",
    [
        "---\ndescription: >\n  Use when:\n  brewing\n---\nBody",
        "---\ndescription: Use when: brewing\n---\nBody",
        '---\r\ndescription: "Use when: brewing"\r\n---\r\nBody'.encode("utf-16"),
        "# Use when: brewing\nBody",
    ],
)
async def test_skills_are_read_as_people_write_them(world, text, caplog):
    skill(world, text)
    skill(world, "---\ndescription: nothing\n---\n", "empty")
    (read,) = read_skills(world.folder / "persona")
    assert read.description == "Use when: brewing"
    assert read.body.endswith("Body")
    assert "empty/SKILL.md is left out: it has no instructions" in caplog.text


def test_a_skill_file_may_be_in_lower_case_and_one_without_a_folder_is_named(tmp_path, caplog):
    (tmp_path / "skills" / "tea").mkdir(parents=True)
    for name in ("tea/skill.md", "SKILL.md"):
        (tmp_path / "skills" / name).write_text("Steep.")
    assert [found.name for found in read_skills(tmp_path)] == ["tea"]
    assert "needs a folder of its own" in caplog.text


async def test_skills_are_found_at_any_depth_once_and_told_apart_by_their_paths(world):
    for place in ("kitchen", "kitchen/menu", "bar/Menu", "a/b/c/deep", "kitchen/node_modules/x"):
        skill(world, f"Text of {place}", place)
    root = world.folder / "persona" / "skills"
    (elsewhere := world.folder / "shared" / "linked").mkdir(parents=True)
    (elsewhere / "SKILL.md").write_text("Text of a link")
    links = {"again": "kitchen", "a/loop": "..", "a/up": "../..", "self": "self"}
    for name, target in (links | {"lent": elsewhere.parent}).items():
        (root / name).symlink_to(target)
    await world.start(agents={"default": {"persona_dir": str(root.parent)}})
    assert await result(world, "load_skill", name="kitchen/menu") == "Text of kitchen/menu"
    listed = re.findall(r"(?m)^- (.*?):", world.last.system)
    assert sorted(listed) == ["bar/Menu", "deep", "kitchen", "kitchen/menu", "linked"]
    for name in ("deep", "a/b/c/deep"):
        assert await result(world, "load_skill", name=name) == "Text of a/b/c/deep"


@pytest.mark.parametrize(
    ("line", "profile"),
    [
        ("Step {}: stir well.\n", {}),
        ("第{}步：搅拌均匀。", {}),
        ("Step {}: stir well.\n", {"max_context_tokens": 4000}),
        ("Step {}: stir well.\n", {"max_tool_result_chars": 9000}),
    ],
)
async def test_a_long_skill_is_read_whole_in_pages_that_nothing_cuts(world, line, profile):
    text = "".join(map(line.format, range(9000)))[:72_000].strip()
    skill(world, text)
    persona = {"default": {"persona_dir": str(world.folder / "persona")}}
    await world.start(agents=persona, profile=profile | {"compaction": {"strategy": "off"}})
    read, more = "", True
    while more:
        page = await result(world, "load_skill", name="brew", offset=len(read))
        more = re.search(r"\n\[\d+ characters remain.*offset=(\d+)\.\]$", page)
        read += page[: more.start()] if more else page
        assert not more or int(more[1]) == len(read)
    assert read == text
    assert "past the end" in await result(world, "load_skill", name="brew", offset=len(text))


@pytest.mark.parametrize("compact", [True, False])
async def test_a_persona_file_is_kept_whole_or_named(world, compact, caplog):
    (world.folder / "SOUL.md").write_text(f"{'a' * 4500} plum {'b' * 3494}")
    (world.folder / "USER.md").write_text("short")
    options = {"agents": {"default": {"persona_dir": str(world.folder)}}}
    options["profile"] = {"compact_context": compact}
    await world.start(**options)
    await world.say("hi")
    assert ("plum" in world.last.system) != compact
    checked = "\n".join(report(settings_from(world.config(**options))))
    for told in (caplog.text, checked, *await world.say("/context")):
        assert ("SOUL.md has 8,000 characters" in told) == compact
        assert ("compact_context = false" in told) == compact
        assert "USER.md" not in told


async def test_agents_are_chosen_per_channel_and_per_chat(world):
    agents = {name: {"system_prompt": f"You are {name}."} for name in ("desk", "poet")}
    chats = {f"telegram:{MEMBER}": {"agent": "poet"}}
    await world.start(agents=agents, chats=chats, channels={"telegram": {"agent": "desk"}})
    for user, name in ((ADMIN, "desk"), (MEMBER, "poet")):
        await world.say("hi", user=user)
        assert world.last.system == f"You are {name}."


def delegating(helper):
    parent = calling(("subagent", {"task": "the task"}))
    return lambda seen: helper(seen) if said(seen) == "the task" else parent(seen)


async def test_a_subagent_has_the_files_and_slot_of_its_chat_but_not_its_history(any_world):
    world = any_world
    world.put_file("a.txt", "forty-two")
    world.model.respond = delegating(calling(("read_file", {"path": "a.txt"}), then="It is 42."))
    await world.start(limits={"max_concurrent_turns": 1})
    assert await world.say("a private remark") == ["done"]
    _, _, helper, parent = world.model.requests
    assert helper.messages[-1].text == "forty-two"
    assert "private" not in everything(helper)
    assert not {"subagent", "schedule", "remember", "search_history"} & set(helper.tools)
    assert parent.messages[-1].text == "It is 42."
    assert "forty-two" not in everything(parent)
    chat = f"telegram:{ADMIN}"
    assert world.rows("SELECT session_id, person, calls FROM usage") == [(chat, chat, 4)]


async def test_a_subagent_cannot_nest_or_gain_rights_and_is_on_the_raw_path(world):
    calls = [("subagent", {"task": "deeper"}), ("list_files", {})]
    world.model.respond = delegating(calling(*calls, ("list_files", {})))
    agents = {"default": {"tools": {"admin_only": ["list_*"]}}}
    await world.start(agents=agents, profile={"max_history_messages": 4})
    assert await world.say("go", user=MEMBER) == ["done"]
    nested, listed = (seen.messages[-1].text for seen in world.model.requests[2:4])
    assert nested.startswith("There is no tool named subagent")
    assert "for admins" in listed
    assert [m.role for m in world.model.requests[4].messages] == ["user", "assistant", "tool"]
    assert world.events("history_trimmed") == []


async def test_a_failed_subagent_is_an_error_result_and_stop_ends_a_running_one(world):
    world.model.respond = delegating(lambda _: Answer(""))
    await world.start()
    assert await world.say("go") == ["done"]
    assert world.last.messages[-1].text.startswith("The subagent failed (empty)")
    world.model.respond = gate = Gate(lambda seen: said(seen) == "the task", delegating(None))
    await world.post("again")
    await gate.reached()
    assert await world.say("/stop") == [texts.STOPPED]


async def test_a_turn_has_few_subagents_however_many_the_model_asks_for(world):
    def respond(seen):
        asking = said(seen) == "go" and seen.messages[-1].role == "user"
        return Answer(calls=[("subagent", {"task": "the task"})] * 30) if asking else "done"

    world.model.respond = respond
    await world.start()
    for turn in (1, 2):
        await world.say("go")
        assert sum(said(seen) == "the task" for seen in world.model.requests) == 8 * turn
    assert "Do the rest yourself" in world.last.messages[-1].text


@pytest.fixture
async def other():
    async with FakeOpenAI() as fake:
        fake.respond = lambda _: "from the other"
        fake.keys = {"kind": "openai", "model": fake.model, "base_url": fake.base_url}
        fake.keys["api_key"] = fake.api_key
        yield fake


async def test_model_switches_one_chat_for_good_and_keeps_its_history(claude_world, other):
    world = claude_world
    await world.start(providers={"Cheap": other.keys})
    await world.say("my word is plum")
    assert (await world.say("/model"))[0].startswith("● main: ")
    world.telegram.press("Cheap")
    await until(lambda: "now uses Cheap" in world.telegram.sent[-1].text)
    assert await world.say("hi") == ["from the other"]
    assert "plum" in everything(other.requests[-1])
    await world.say("/new")
    await world.restart()
    assert await world.say("hi") == ["from the other"]
    assert await world.say("hi", user=MEMBER) == ["re: hi"]
    await world.say("/model main")
    assert await world.say("hi") == ["re: hi"]


async def test_model_offers_only_the_choices_and_survives_one_that_cannot_start(world, other):
    broken = {"kind": "local", "model": str(world.folder / "missing.gguf")}
    agents = {"default": {"choices": ["broken"]}}
    await world.start(providers={"dear": other.keys, "broken": broken}, agents=agents)
    assert await world.say("/model dear") == [texts.no_such_model(["main", "broken"])]
    assert await world.say("/model broken") == [texts.model_failed("broken")]
    assert "admins" in (await world.say("/model main", user=MEMBER, chat=GROUP))[0]
    assert await world.say("hi") == ["re: hi"]


async def test_reasoning_signed_over_an_older_prompt_is_refused_only_once(claude_world):
    world = claude_world
    await world.start()
    world.model.respond = lambda _: Answer("ok", reasoning="hm")
    await world.talk(2)
    await world.stop()
    await world.start(agents={"default": {"system_prompt": "Another."}})
    assert await world.talk(4) == ["ok"] * 4
    assert len(world.model.refused) == 1


async def test_an_agent_that_only_the_gateway_would_use_starts_on_first_use(world, other):
    agents = {"default": {"provider": "unused"}, "desk": {"provider": "main"}}
    world.model.respond = lambda _: "from the desk"
    broken = {"kind": "local", "model": str(world.folder / "missing.gguf")}
    options = {"agents": agents, "channels": {"telegram": {"agent": "desk"}}}
    options["gateway"] = {"token": (token := "a-long-enough-test-token")}
    url, headers = f"http://127.0.0.1:{world.port}/v1/chat", {"Authorization": f"Bearer {token}"}
    for provider, status, words in ((broken, 503, "missing.gguf"), (other.keys, 200, "the other")):
        await world.start(providers={"unused": provider}, **options)
        assert await world.say("hi") == ["from the desk"]
        async with aiohttp.request("POST", url, json={"message": "hi"}, headers=headers) as answer:
            assert answer.status == status
            assert words in await answer.text()
        await world.stop()
