from runtime.context.history import CacheStats, MessageHistory
from runtime.context.view import BREADCRUMB
from runtime.messages import ToolCall

CALL = ToolCall("1", "read_file", "{}")


def history():
    made = MessageHistory("system")
    made.add_user("question")
    made.add_assistant("", [CALL])
    made.add_tool_result(CALL, "result")
    return made


def test_only_the_kept_messages_count():
    made = history()
    made.replace_messages(made.to_runtime_entries(), [BREADCRUMB])
    roles = [message.role for message in made.to_model_messages()]
    assert roles == ["system", "user", "user", "assistant", "tool"]
    assert made.message_count() == len(made.to_runtime_entries()) == 3


def test_what_a_call_sent_is_cacheable_and_the_rest_is_incremental():
    made = history()
    assert made.cacheable_messages() == []
    made.set_cache_miss()
    answer = made.add_assistant("answer")
    assert made.cache_stats() == CacheStats(5, 4, False)
    assert made.incremental_messages() == [answer]
    made.set_cache_hit()
    assert made.cache_stats() == CacheStats(5, 5, True)


def test_a_replacement_keeps_only_the_unchanged_front_cacheable():
    made = history()
    made.set_cache_hit()
    made.replace_messages(made.to_runtime_entries())
    assert len(made.cacheable_messages()) == 4
    made.replace_messages(made.to_runtime_entries(), [BREADCRUMB])
    assert [message.text for message in made.cacheable_messages()] == ["system"]


def test_a_reset_keeps_the_system_prompt():
    made = history()
    made.set_cache_hit()
    made.reset()
    assert [message.text for message in made.to_model_messages()] == ["system"]
    assert made.cache_stats() == CacheStats(1, 0, False)
