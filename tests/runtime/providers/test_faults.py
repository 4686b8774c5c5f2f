"""Failed calls, in every wire format."""

import asyncio

import pytest

from runtime.providers.base import Fault
from runtime.providers.form import Plain
from runtime.providers.wire.faults import retry_delay
from tests.fakes.model import Answer, Events
from tests.fakes.openai_api import FakeOpenAI
from tests.runtime.providers.chat import ask, chat, failure


def error(message, **fields):
    return {"error": {"message": message, **fields}}


OVERFLOWS = [
    (error("Too much.", code="context_length_exceeded"), None),
    (error("This model's maximum context length is 8192 tokens. You sent 9000."), 8192),
    (error("Input tokens exceed the configured limit of 272,000 tokens."), 272_000),
    (error("Your input exceeds the context window of this model."), None),
    (error("prompt is too long: 210000 tokens > 200000 maximum"), 200_000),
    (error("input length and `max_tokens` exceed context limit: 199000 + 8192 > 200000"), 200_000),
    (error("This endpoint's maximum context length is 131072 tokens.", code=400), 131_072),
    (error("Provider error", metadata={"raw": '{"message": "Prompt is too long"}'}), None),
    ({"object": "error", "message": "longer than the maximum context length of 4096"}, 4096),
    (error("Too big.", type="exceed_context_size_error", n_prompt_tokens=9018, n_ctx=2048), 2048),
    (error("request (9018 tokens) exceeds the available context size (8192 tokens)"), 8192),
    (error("count (2000000) exceeds the maximum number of tokens allowed (1048576)."), 1_048_576),
    (error("This model's maximum context length is 65536", type="invalid_request_error"), 65536),
    (error("Request exceeds the maximum size", type="request_too_large"), None),
    (error("Invalid 'input[0].content': string too long.", code="string_above_max_length"), None),
]


@pytest.mark.parametrize(("body", "window"), OVERFLOWS)
async def test_every_servers_overflow_is_recognised(model, provider, body, window):
    model.fail(400, body)
    model.fail(400, [body])
    model.fail("error", body)
    for _ in range(3):
        caught = await failure(provider)
        assert (caught.fault, caught.window) == (Fault.OVERFLOW, window)


async def test_a_real_overflow_names_the_window(model, provider):
    model.window = 500
    caught = await failure(provider, chat("word " * 1000))
    assert (caught.fault, caught.window, len(model.refused)) == (Fault.OVERFLOW, 500, 1)


@pytest.mark.parametrize(
    ("how", "body", "fault"),
    [
        (400, None, Fault.REJECTED),
        (404, "not here", Fault.REJECTED),
        (401, None, Fault.DENIED),
        (402, None, Fault.DENIED),
        (403, "", Fault.DENIED),
        (400, error("Your credit balance is too low"), Fault.DENIED),
        (429, error("", details={"error_code": "enforced_spend_limit_reached"}), Fault.DENIED),
        (429, error("", details={"error_code": "contract_spend_limit_reached"}), Fault.DENIED),
        (429, error("", code="insufficient_quota"), Fault.DENIED),
        (413, "<html>too large</html>", Fault.OVERFLOW),
        (429, None, Fault.UNAVAILABLE),
        (502, "<html>Bad Gateway</html>", Fault.UNAVAILABLE),
        (529, None, Fault.UNAVAILABLE),
        (200, error("upstream is down", code=502), Fault.UNAVAILABLE),
        (200, {"not": "a stream"}, Fault.REJECTED),
        ("cut", None, Fault.UNAVAILABLE),
        ("drop", None, Fault.UNAVAILABLE),
        ("error", None, Fault.UNAVAILABLE),
        ("error", error("no credit", code=402), Fault.DENIED),
        ("error", error("bad", type="invalid_request_error"), Fault.REJECTED),
    ],
)
async def test_a_failure_has_its_fault_and_the_next_call_works(model, provider, how, body, fault):
    model.fail(how, body)
    assert (await failure(provider)).fault is fault
    assert (await ask(provider)).text == "echo: hello"
    assert len(model.requests) == 2


@pytest.mark.parametrize("data", [b"{broken", b"[1]", b"null"])
async def test_an_unreadable_event_fails_the_call(model, provider, data):
    model.respond = lambda _: Events([b"data: " + data + b"\n\n"])
    assert (await failure(provider)).fault is Fault.UNAVAILABLE


async def test_a_stalled_stream_is_given_up(model, connect):
    model.fail("stall")
    caught = await failure(connect(model, stall_timeout="0.05s"))
    assert caught.fault is Fault.UNAVAILABLE
    assert "nothing arrived" in str(caught)


async def test_a_declined_answer_is_rejected(model, provider):
    model.respond = lambda _: Answer(
        stop="refusal" if model.kind == "anthropic" else "content_filter"
    )
    assert (await failure(provider)).fault is Fault.REJECTED


@pytest.mark.parametrize(
    ("body", "wait", "fault", "shorter"),
    [
        (error("Insufficient credits. Add more."), None, Fault.DENIED, False),
        (error("Insufficient Balance"), None, Fault.DENIED, False),
        (
            error("This request requires more credits, or fewer max_tokens."),
            None,
            Fault.DENIED,
            True,
        ),
        (
            error("It would exceed your credits, given in-flight requests."),
            None,
            Fault.UNAVAILABLE,
            False,
        ),
        (error("No.", metadata={"reason": "in_flight_budget"}), None, Fault.UNAVAILABLE, False),
        (error("Payment required"), 20, Fault.UNAVAILABLE, False),
    ],
)
async def test_a_402_is_final_unless_it_says_otherwise(model, provider, body, wait, fault, shorter):
    model.fail(402, body, retry_after=wait)
    caught = await failure(provider)
    assert (caught.fault, caught.retry_after) == (fault, wait)
    assert (Plain.SHORT_ANSWERS in caught.cure) is shorter


@pytest.mark.parametrize(
    ("status", "message", "fault", "window"),
    [
        (
            413,
            "on tokens per minute (TPM): Limit 6000, Requested 9120, please reduce",
            Fault.OVERFLOW,
            6000,
        ),
        (
            429,
            "Request too large on tokens per min (TPM): Limit 30,000, Requested 41,000.",
            Fault.OVERFLOW,
            30_000,
        ),
        (429, "The input or output tokens must be reduced in order to run.", Fault.OVERFLOW, None),
        (
            429,
            "on tokens per min (TPM): Limit 30000, Used 29000, Requested 4000.",
            Fault.UNAVAILABLE,
            None,
        ),
        (429, "on requests per min (RPM): Limit 3, Used 3, Requested 1.", Fault.UNAVAILABLE, None),
    ],
)
async def test_a_rate_limit_that_no_wait_cures_is_an_overflow(
    model, provider, status, message, fault, window
):
    model.fail(status, error(message, code="rate_limit_exceeded"))
    caught = await failure(provider)
    assert (caught.fault, caught.window) == (fault, window)


async def test_retry_after_is_passed_on(model, provider):
    model.fail(429, retry_after=7)
    assert (await failure(provider)).retry_after == 7


@pytest.mark.parametrize(
    ("value", "seconds"),
    [("1.5", 1.5), ("-3", 0), ("nan", None), ("soon", None), ("Wed, 03 Mar 2027 12:00:30 GMT", 30)],
)
def test_retry_after_forms(value, seconds):
    assert retry_delay({"Retry-After": value, "Date": "Wed, 03 Mar 2027 12:00:00 GMT"}) == seconds


async def test_an_echoed_key_stays_out_of_the_error(model, connect):
    model.api_key = 'sk-a/b"c-topsecret'
    provider = connect(model)
    model.fail(401, error(f"bad key {model.api_key}"))
    model.fail(500, "x" * 585 + model.api_key)  # where the text is cut
    model.fail("error", error(model.api_key))
    for _ in range(3):
        text = str(await failure(provider))
        assert "sk-a" not in text
        assert "[key]" in text


async def test_a_wrong_key_is_denied(model, connect):
    caught = await failure(connect(model, api_key="sk-wrong"))
    assert caught.fault is Fault.DENIED
    assert "sk-wrong" not in str(caught)


async def test_a_redirect_is_not_followed(model, provider):
    async with FakeOpenAI() as elsewhere:
        model.fail(307, headers={"Location": f"{elsewhere.base_url}/chat/completions"})
        assert (await failure(provider)).fault is Fault.REJECTED
        assert elsewhere.requests == elsewhere.refused == []


async def test_a_server_that_is_down_does_not_stop_the_start(model, connect):
    async with type(model)() as gone:
        provider = connect(gone, model="claude-sonnet-5-6")
    assert (await provider.start()).window == 200_000
    assert (await failure(provider)).fault is Fault.UNAVAILABLE


async def test_a_proxy_is_used_except_for_loopback(model, connect, monkeypatch):
    asked = []

    async def refuse(reader, writer):
        asked.append(await reader.readuntil(b"\r\n\r\n"))
        writer.write(b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\n\r\n")
        writer.close()

    async with await asyncio.start_server(refuse, "127.0.0.1", 0) as proxy:
        monkeypatch.setenv("https_proxy", f"127.0.0.1:{proxy.sockets[0].getsockname()[1]}")
        monkeypatch.setenv("http_proxy", f"127.0.0.1:{proxy.sockets[0].getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "other.invalid")
        await ask(connect(model))
        await failure(connect(model, base_url="https://models.invalid"))
    [request] = asked
    assert request.startswith(b"CONNECT models.invalid:443")
    assert model.api_key.encode() not in request
