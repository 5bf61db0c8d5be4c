"""Time, money and the record of calls."""

import asyncio
import itertools
import json
import socket
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from llm.asking import BASH, HELLO, asking
from llm.providers import Azure
from scripted_server import Response, calling, completion, failure

from harness.llm import caching, faults
from harness.llm.apis import completions
from harness.llm.chat import ChatModel
from harness.llm.ledger import Ledger, Retry
from harness.llm.model import (
    BadRequestError,
    OutageError,
    PromptRejectedError,
    RefusedError,
    Reply,
    TransientError,
    heard,
)
from harness.record.budget import Budget, BudgetSpentError
from harness.record.call import Call, CallLog, read_calls


def with_body(**fields):
    return Response(completion("Yes").body | fields)


def with_usage(prompt, **fields):
    return with_body(usage={"prompt_tokens": prompt, "completion_tokens": 100, **fields})


class Slow:
    def __init__(self, minutes, words=True, cost=0.0):
        self.minutes, self.words, self.cost = minutes, words, cost
        self.attempts = self.open = self.most_open = 0

    async def complete(self, messages, role, tools=()):
        self.attempts += 1
        self.open += 1
        self.most_open = max(self.most_open, self.open)
        for _ in range(self.minutes):
            await asyncio.sleep(60)
            if self.words is not None:
                heard(self.words)
        self.open -= 1
        return Reply("Yes", "slow", cost_usd=self.cost)


@pytest.mark.parametrize(("minutes", "words"), [(120, True), (30, False)])
def test_a_long_reply_is_no_stall(leaping, minutes, words):
    model = Slow(minutes, words)
    assert leaping(Ledger(model, Budget(), Retry()).ask(HELLO, "code")).text == "Yes" and model.attempts == 1


@pytest.mark.parametrize(("minutes", "words"), [(11, None), (120, False)])
def test_silence_or_endless_keeping_alive_is_a_stall(leaping, minutes, words):
    with pytest.raises(OutageError, match="no reply"):
        leaping(Ledger(Slow(minutes, words), Budget(), Retry()).ask(HELLO, "code"))


def test_the_client_reports_each_piece_and_keeps_its_connection_alive(monkeypatch):
    news = []
    monkeypatch.setattr("harness.llm.connection.heard", lambda words: news.append(words))
    pieces = [
        b": wait\n\n",
        b'data: {"choices": [{"delta": {"content": "Yes"}, "finish_reason": "stop"}]}\n\n',
    ]
    with asking(Response(iter(pieces))) as client:
        client.ask()
        (connection,) = client.ledger.model.connection.client._client._transport._pool.connections
        connected = connection._connection._network_stream.get_extra_info("socket")
        assert connected.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE) and news == [False, True]


@pytest.mark.parametrize(("usd", "calls", "at_once"), [(1, 3, 1), (0.1, 1, 1), (100, 8, 7)])
def test_eight_workers_pass_the_money_limit_by_one_call_at_most(leaping, usd, calls, at_once):
    model = Slow(1, cost=0.3)
    ledger = Ledger(model, Budget(usd=usd), Retry(), workers=8)

    async def work():
        return await asyncio.gather(*(ledger.ask(HELLO, "code") for _ in range(8)), return_exceptions=True)

    refused = [outcome for outcome in leaping(work()) if isinstance(outcome, BudgetSpentError)]
    assert (model.attempts, len(refused), model.most_open) == (calls, 8 - calls, at_once)


def test_a_cheap_refusal_does_not_let_all_workers_spend_at_once(leaping):
    model = Slow(1, cost=0.3)
    ledger = Ledger(model, Budget(usd=1), Retry(), workers=8)

    async def refusing():
        return Reply("", "slow", refusal="No.", cost_usd=0.001)

    async def work():
        await ledger.call(refusing, HELLO, "code", 0)
        await asyncio.gather(*(ledger.ask(HELLO, "code") for _ in range(8)), return_exceptions=True)

    leaping(work())
    assert model.attempts == 3


def test_one_runaway_reply_does_not_end_a_run_with_money_left(leaping):
    model = Slow(0)
    ledger = Ledger(model, Budget(usd=1), Retry())
    with pytest.raises(BudgetSpentError):
        for model.cost in [0.02, 0.02, 0.6, *[0.02] * 99]:
            leaping(ledger.ask(HELLO, "code"))
    assert ledger.budget.usd_used == pytest.approx(1)


def test_a_short_retry_after_does_not_use_up_the_attempts_in_seconds(leaping):
    class Limited:
        async def complete(self, messages, role, tools=()):
            if asyncio.get_running_loop().time() < 60:
                raise TransientError("HTTP 429", retry_after=1)
            return Reply("Yes", "limited")

    assert leaping(Ledger(Limited(), Budget(), Retry()).ask(HELLO, "code")).text == "Yes"


def test_a_gateway_timeout_counts_against_the_money_also_after_a_resume(tmp_path):
    with asking(failure(504, "Gateway Timeout"), "Yes", log=tmp_path / "calls") as client:
        client.ask()
    resumed = Ledger(None, Budget(), Retry(), tmp_path / "calls")
    assert client.ledger.budget.usd_used == resumed.budget.usd_used == 0.04


@pytest.mark.parametrize(
    ("content", "usage"), [("", {"prompt_tokens": 0, "completion_tokens": 0}), (None, None), (" \n", None)]
)
def test_an_empty_reply_that_cost_nothing_is_an_outage(content, usage):
    empty = Response(completion(content).body | {"usage": usage})
    with asking(empty) as client, pytest.raises(OutageError, match="empty"):
        client.ask()
    assert (len(client.requests), client.ledger.calls) == (3, 0)


@pytest.mark.parametrize(
    ("answer", "settings", "cost"),
    [
        (with_body(service_tier="default"), {}, 0.0015),
        (with_body(service_tier="flex"), {}, None),
        (with_body(service_tier="priority"), {"price": {"input": 10, "output": 100}}, None),
        (
            with_body(service_tier="priority"),
            {"price": {"input": 10, "output": 100}, "params": {"service_tier": "fast"}},
            0.02,
        ),
        (
            with_body(service_tier="default"),
            {"price": {"input": 10, "output": 100}, "params": {"service_tier": "fast"}},
            0.0015,
        ),
        (with_usage(1000, cost=0.5), {}, 0.5),
        (with_usage(1000, cost=0.1, is_byok=True, cost_details={"upstream_inference_cost": 2}), {}, 2.1),
        (with_usage(0), {}, None),
    ],
)
def test_the_cost_is_the_servers_own_or_that_of_the_tier_it_used(answer, settings, cost):
    with asking(answer, model="gpt-6.1-terra", **{"price": None} | settings) as client:
        assert client.ask().cost_usd == pytest.approx(cost)


def test_a_tier_without_a_price_cannot_be_held_to_a_money_limit():
    assert not ChatModel(
        "gpt-6.1-terra", base_url="http://127.0.0.1/v1", params={"service_tier": "flex"}
    ).priced
    with (
        asking(with_body(service_tier="flex"), budget=Budget(usd=1)) as client,
        pytest.raises(RefusedError, match="tier"),
    ):
        client.ask()


def test_a_filtered_reply_without_usage_does_not_stop_a_run_with_a_money_limit():
    with asking("Yes", Azure().refuses(), budget=Budget(usd=1)) as client:
        client.ask()
        with pytest.raises(PromptRejectedError):
            client.ask()
    assert client.ledger.budget.usd_used == 0.04


@pytest.mark.parametrize(
    "error",
    [
        {
            "type": "rate_limit_error",
            "message": "Paused.",
            "details": {"error_code": "enforced_spend_limit_reached"},
        },
        {
            "type": "rate_limit_error",
            "message": "You have reached your specified workspace API usage limits.",
        },
    ],
)
def test_a_spend_limit_is_no_rate_limit(error):
    with asking(Response({"error": error}, 429)) as client, pytest.raises(RefusedError, match="quota"):
        client.ask()


def test_a_prompt_that_an_error_repeats_does_not_use_up_the_quota():
    error = faults.failure({"message": "Invalid text near 'credit_balance,age'"}, "any", 400)
    assert type(error) is BadRequestError


def test_a_prompt_is_not_cut_where_the_program_asked_for_trimming():
    prompt = [{"role": "user", "content": "The quick model fits five folds.\n" * 900}]
    request = {"messages": prompt, "context_management": [{"type": "compaction"}]}
    with asking(with_usage(2050)) as client:
        reply, _ = client.run(client.ledger.model.send(completions, request, prompt, "code"))
    assert reply.prompt_tokens == 2050 and not reply.prompt_cut


@pytest.mark.parametrize(("tokens", "cut"), [(7001, False), (8192, False), (4096, True), (2050, True)])
def test_a_cut_prompt_is_noticed_on_any_server(tokens, cut):
    prompt = [{"role": "user", "content": "The quick model fits five folds.\n" * 900}]
    with asking(with_usage(tokens)) as client:
        assert client.run(client.ledger.model.complete(prompt, "code")).prompt_cut == cut


@pytest.mark.parametrize(
    "prompt",
    [
        [{"role": "user", "content": f"{'-' * 99}\nfold 1{' ' * 99}done\n" * 200}],
        [*HELLO, {"role": "assistant", "content": f"<think>{'Let me see. ' * 9000}</think>"}, *HELLO],
        [{"role": "user", "content": "in the end " * 900}],
    ],
    ids=["padding", "reasoning that the template drops", "tokens of several words"],
)
@pytest.mark.parametrize("server", ["fp_ollama", None])
def test_a_whole_prompt_of_few_tokens_is_not_taken_for_a_cut_one(prompt, server):
    usage = {"prompt_tokens": 2000, "completion_tokens": 9}
    with asking(with_body(usage=usage, system_fingerprint=server)) as client:
        assert client.ask(prompt).text == "Yes"


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_a_server_that_cannot_stream_is_asked_plainly(api):
    with asking(calling("bash", command="ls"), api=api, stream=False, params={"max_tokens": 9}) as client:
        assert client.ask(tools=[BASH]).tool_calls[0]["function"]["name"] == "bash"
    body = client.requests[0].body
    assert "stream" not in str(body) and body["max_tokens" if api == "chat" else "max_output_tokens"] == 9


def test_only_tool_calls_at_openai_go_through_responses():
    with asking("Yes") as client:
        client.ask(tools=[BASH])
        client.ledger.model.connection.host = "api.openai.com"  # the address stays on loopback
        client.ask()
        client.ask(tools=[BASH])
    assert [request.path.endswith("responses") for request in client.requests] == [False, False, True]


def test_a_server_that_takes_no_tools_makes_no_null_run():
    with (
        asking(failure(400, "Tools are not supported")) as client,
        pytest.raises(RefusedError, match="Tools"),
    ):
        client.ask(tools=[BASH])
    assert all(request.tools for request in client.requests)


quick = settings(derandomize=True, max_examples=40, deadline=None)
message = st.fixed_dictionaries(
    {"role": st.sampled_from(["user", "assistant"]), "content": st.sampled_from("ab")},
    optional={"stable": st.just(True)},
)


@quick
@given(
    st.lists(message, min_size=1, max_size=12), st.sampled_from([None, caching.OPENAI_MARK]), st.booleans()
)
def test_turns_alternate_and_keep_every_word_with_at_most_four_breakpoints(messages, mark, with_tools):
    turns = caching.turns(messages, mark, with_tools)
    texts = [
        turn["content"]
        if isinstance(turn["content"], str)
        else "".join(part["text"] for part in turn["content"])
        for turn in turns
    ]
    assert "\n\n".join(texts) == "\n\n".join(message["content"] for message in messages)
    assert all(one["role"] != other["role"] for one, other in itertools.pairwise(turns))
    assert str(turns).count("prompt_cache_breakpoint") <= 4 and "stable" not in str(turns)
    assert all(isinstance(turn["content"], str) for turn in turns if turn["role"] == "assistant" or not mark)


def test_a_growing_conversation_marks_where_the_last_call_ended_and_its_own_end():
    step = [{"role": "assistant", "content": "ls"}, {"role": "tool", "tool_call_id": "1", "content": "ok"}]
    turns = caching.turns([*HELLO, *step, *step], caching.OPENAI_MARK, with_tools=True)
    assert ["breakpoint" in str(turn) for turn in turns] == [False, False, True, False, True]


@pytest.mark.parametrize(
    ("model", "marked"),
    [
        ("gpt-5.6", True),
        ("openai/gpt-6-luna", True),
        ("gpt-5.5", False),
        ("gpt-35-turbo", False),
        ("gpt-oss-20b", False),
    ],
)
def test_only_newer_models_get_breakpoints(model, marked):
    assert bool(caching.mark_for(model, None)) == marked and not caching.mark_for(model, False)


a_call = partial(Call, "Yes", "m", ticket=0, role="code", seconds=0, waited=0)


@quick
@given(st.lists(st.lists(message, max_size=4), max_size=20))
def test_calls_read_back_as_they_were_made(tmp_path_factory, prompts):
    log = CallLog(tmp_path_factory.mktemp("log") / "calls")
    calls = [a_call(messages=[*HELLO, {"role": "assistant", "content": ""}, *prompt]) for prompt in prompts]
    for call in calls:
        log.append(call)
    assert list(read_calls(log.path)) == calls


def test_a_long_conversation_is_stored_once_after_lines_of_the_first_format(tmp_path):
    old = {"ticket": 0, "role": "code", "text": "", "model": "m", "cut_off": False, "seconds": 1, "waited": 0}
    (tmp_path / "calls").write_text(json.dumps(old | {"messages": HELLO}) + "\n")
    log, messages = CallLog(tmp_path / "calls"), HELLO
    for turn in range(40):
        messages = [
            *messages,
            {"role": "assistant", "content": str(turn)},
            {"role": "user", "content": "x" * 1000},
        ]
        log.append(a_call(messages=messages))
    first, *_, last = read_calls(log.path)
    assert (first.messages, last.messages) == (HELLO, messages) and log.path.stat().st_size < 40 * 1600
