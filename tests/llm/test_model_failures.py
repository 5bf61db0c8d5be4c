"""Bad replies and failing servers, on loopback."""

import asyncio
import json
import threading

import pytest
from llm.asking import asking
from scripted_server import Response, completion, failure
from support import SUBMIT, block, lines_of, scoring, step_of, writing

from harness.common.errors import HarnessError
from harness.llm.chat import ChatModel
from harness.llm.ledger import Ledger, Retry
from harness.llm.model import OutageError, RefusedError, Reply, TransientError, heard
from harness.record.budget import Budget, BudgetSpentError

PRICED = ("llm.price.input=10", "llm.price.output=100")  # each scripted call then costs 2 cents
GOOD = writing(lambda step, _: scoring(step / 10))


def after(*first):
    """Answer with these, then well."""
    queue = list(first)
    return lambda request: queue.pop(0) if queue else GOOD(request)


@pytest.fixture
def stall():
    release = threading.Event()
    yield lambda request: release.wait(300) and "too late"
    release.set()


class Playing:
    """A model that plays its turns in order: a reply, an error, or None to stall."""

    def __init__(self, *turns):
        self.turns = list(turns)

    async def complete(self, messages, role, tools=()):
        turn = self.turns.pop(0)
        if isinstance(turn, Exception):
            raise turn
        return turn or await asyncio.Event().wait()


@pytest.mark.parametrize(
    "reply", [completion("print('prose')"), completion(None), completion(block(scoring(1)), "length")]
)
def test_an_unusable_reply_is_retried_and_charged_then_the_node_fails(search, reply):
    run = search(after(reply, reply, reply), "budget.steps=2", *PRICED)
    failed, good = run.nodes
    assert failed.error.startswith("NoScriptError") and (failed.code, failed.script_seconds) == ("", 0)
    assert (failed.cost_usd, run.result["cost_usd"]) == pytest.approx((0.06, 0.10))
    assert "Your last reply" in run.prompts[1] and not good.is_buggy


@pytest.mark.parametrize(
    ("review", "score"),
    [
        ('Sure! {"is_bug": false, "summary": "ok", "metric": 0.8} Hope it helps.', 0.8),
        ('{"is_bug": "false", "summary": null, "metric": "0.8"}', 0.8),
        ('{"is_bug": false, "metric": 1}', 1),
        ("It looks fine to me.", None),
        ('{"is_bug": false, "metric": "N/A"}', None),
        ('{"is_bug": false, "metric": NaN}', None),
        ('{"is_bug": false, "metric": true}', None),
        ('{"is_bug": true, "summary": "It leaks.", "metric": 0.8}', None),
    ],
)
def test_reviews_of_a_script_without_a_score_line(rehearse, review, score):
    (node,) = rehearse(after(block(SUBMIT + "print('AUC 0.8 on fold 1')"), review), steps=1).nodes
    assert (node.validation_score, node.is_buggy) == (score, score is None)


def test_a_reviewer_cannot_flip_the_direction_or_excuse_a_crash(search):
    def answer(request):
        if (step := step_of(request)) is not None:
            return block([scoring(0.2), scoring(0.9), "raise KeyError"][step])
        metric = 0.2 if "SCORE=0.2" in request.text else 0.9
        return json.dumps({"is_bug": False, "metric": metric, "lower_is_better": True})

    run = search(answer, "budget.steps=3")
    assert run.result["best_step"] == 1 and run.nodes[2].is_buggy


def test_passing_failures_are_waited_out_and_recorded_apart(search):
    troubles = (
        failure(429, "slow down", Retry_After="0.05"),
        failure(500, "oops"),
        Response(b"<html>"),
        Response({}),
        completion("Plan.\n```python\nimport", "error"),
    )
    run = search(after(*troubles), "budget.steps=1", "review=printed", "retry.first_wait=0", *PRICED)
    (call,) = lines_of(run.folder / "calls.jsonl")
    assert len(run.requests) == 6 and run.result["valid_submission"]
    assert run.result["waited_seconds"] == call["waited"] >= 0.05 and run.result["cost_usd"] == 0.02


def test_a_stream_that_stalls_is_given_up_and_repeated(stall, monkeypatch):
    def stalling():
        yield b'data: {"choices": [{"delta": {"content": "Half"}}]}\n\n'
        stall(None)

    def impatient_after_the_first_piece(words):
        monkeypatch.undo()
        usual, client.ledger.retry = client.ledger.retry, Retry(timeout=0.01)
        heard(words)
        client.ledger.retry = usual

    with asking(Response(stalling()), "Whole") as client:
        monkeypatch.setattr("harness.llm.connection.heard", impatient_after_the_first_piece)
        assert client.ask().text == "Whole" and client.ledger.waited >= 0.01


def test_no_call_outlives_the_budget_and_the_best_so_far_is_graded(search, stall, monkeypatch):
    ask = Ledger.ask

    def hurried(ledger, messages, role, ticket):
        if ticket == 1:
            ledger.budget.seconds, ledger.budget.kept_back = ledger.budget.elapsed + 0.05, 0
        return ask(ledger, messages, role, ticket)

    monkeypatch.setattr(Ledger, "ask", hurried)
    result = search(lambda request: (stall if step_of(request) else GOOD)(request), "review=printed").result
    assert (result["stopped_by"], result["nodes"], result["valid_submission"]) == ("seconds", 1, True)


def test_an_outage_leaves_the_run_unfinished_and_resumable(search):
    trouble = Response({"error": {"message": "down"}})
    settings = ("budget.steps=3", "retry.attempts=2", "review=printed")
    with pytest.raises(OutageError, match="down"):
        search(lambda request: trouble if step_of(request) else GOOD(request), *settings, name="run")
    run = search(GOOD, *settings, name="run")
    assert [step_of(request) for request in run.requests] == [1, 2] and len(run.nodes) == 3


ANSWER = Reply("", "m")
LATER = TransientError("later", retry_after=100)


@pytest.mark.parametrize(
    ("turns", "left", "ending"),
    [
        pytest.param([ANSWER, None], 30, BudgetSpentError, id="a slow reply"),
        pytest.param([ANSWER, TransientError("oops"), None], 30, BudgetSpentError, id="a hiccup"),
        pytest.param([ANSWER, LATER], 30, BudgetSpentError, id="a short wait"),
        pytest.param([ANSWER, LATER], 90, OutageError, id="a long wait"),
        pytest.param([ANSWER, None], 300, OutageError, id="a long stall"),
        pytest.param([None], 30, OutageError, id="no answer ever"),
    ],
)
def test_whose_loss_a_call_is_that_the_deadline_cuts(leaping, turns, left, ending):
    ledger = Ledger(Playing(*turns), Budget(seconds=7200), Retry())
    ledger.budget.elapsed = 7200 - left
    with pytest.raises(ending):
        while True:
            leaping(ledger.ask([], "code"))


@pytest.mark.parametrize(
    ("reply", "advice"),
    [
        (failure(401, "Bad key sk-secret-0123456789"), "OPENAI_API_KEY"),
        (failure(404, "No such model", "model_not_found"), "llm.model"),
        (failure(429, "Pay", "insufficient_quota"), "quota"),
        (failure(400, "Unsupported value: temperature"), "llm.params"),
    ],
)
def test_a_refusal_is_one_clear_line_without_the_key(monkeypatch, reply, advice):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret-0123456789")
    with asking(reply) as client, pytest.raises(RefusedError, match=advice) as caught:
        client.ask()
    assert "\n" not in str(caught.value) and "sk-secret" not in str(caught.value)


def test_a_server_that_takes_no_system_message_makes_no_null_run(search):
    def answer(request):
        has_system = request.body["messages"][0]["role"] == "system"
        return failure(400, "System role not supported") if has_system else "OK"

    with pytest.raises(RefusedError, match="System role"):
        search(answer)


def test_an_address_or_a_price_that_cannot_work_is_refused_at_once():
    with pytest.raises(RefusedError, match="http://"):
        ChatModel("any", base_url="127.0.0.1:8000/v1")
    with pytest.raises(HarnessError, match=r"llm\.price\.input should be a valid number"):
        ChatModel("any", base_url="http://127.0.0.1:8000/v1", price={"input": "$1", "output": 5})


def test_a_missing_key_mentions_the_offline_coder():
    with pytest.raises(RefusedError, match="llm=offline"):
        ChatModel("any")


def test_a_prompt_that_is_too_long_or_refused_fails_only_its_node(search):
    rejections = [
        failure(400, "Too many.", "context_length_exceeded"),
        failure(429, "Request too large for tokens per min"),
        failure(400, "Not this one"),
        failure(403, "Flagged"),
    ]

    def answer(request):
        return rejections[step_of(request)] if step_of(request) in range(4) else GOOD(request)

    run = search(answer, "budget.steps=5")
    assert [node.failure for node in run.nodes[:4]] == ["prompt_too_long"] * 2 + ["prompt_refused"] * 2
    assert run.nodes[0].error.startswith("PromptTooLongError") and run.result["best_step"] == 4


def test_memory_shrinks_to_what_the_model_takes(search):
    def answer(request):
        return failure(413, "Too big") if request.text.count("## Attempt") > 4 else GOOD(request)

    run = search(answer, "budget.steps=9", "review=printed")
    assert [node.step for node in run.nodes if node.is_buggy] == [5]


def test_ten_rejected_prompts_in_a_row_end_a_search_that_has_an_answer(search):
    def answer(request):
        return failure(413, "Too big") if step_of(request) else GOOD(request)

    result = search(answer, "budget.steps=null", "budget.seconds=1000").result
    assert (result["stopped_by"], result["nodes"], result["valid_submission"]) == ("prompts", 11, True)


@pytest.mark.parametrize(
    ("rejection", "steps", "taken"),
    [(failure(413, "Too big"), 12, 1), (failure(400, "Flagged", "content_filter"), 2, 0)],
)
def test_a_server_that_takes_no_prompt_makes_no_null_run_and_costs_no_step(search, rejection, steps, taken):
    def answer(request):
        return block("raise KeyError") if step_of(request) < taken else rejection

    settings = (f"budget.steps={steps}", "review=printed")
    with pytest.raises(HarnessError, match=r"took none of the last.*HTTP 4"):
        search(answer, *settings, name="run")
    run = search(GOOD, *settings, name="run")
    assert [step_of(request) for request in run.requests] == list(range(taken, steps))
    assert run.result["valid_nodes"] == steps - taken


def test_content_in_parts_and_text_that_is_not_unicode(search):
    parts = completion([{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": block(scoring(1))}])
    run = search(after(parts, '{"is_bug": false, "metric": 1, "summary": "\\ud83d"}'), "budget.steps=2")
    assert run.result["valid_nodes"] == 2 and "Findings: ?" in run.prompts[1]


def test_cost_is_unknown_without_usage_or_a_price(search):
    no_usage = completion(block(scoring(1)), usage=False)
    result = search(after(no_usage), "budget.steps=1", *PRICED).result
    assert (result["cost_usd"], result["prompt_tokens"]) == (None, None)
    result = search(GOOD, "budget.steps=1").result
    assert (result["cost_usd"], result["prompt_tokens"]) == (None, 2000)
    with pytest.raises(RefusedError, match="needs a price"):
        search(GOOD, "budget.usd=1")
    with pytest.raises(RefusedError, match="no token usage"):
        search(after(no_usage), "budget.usd=1", *PRICED)


def test_cached_tokens_cost_less():
    reply = completion("Yes")
    reply.body["usage"]["prompt_tokens_details"] = {"cached_tokens": 800, "cache_write_tokens": 100}
    with asking(reply, model="gpt-6.1-terra", price=None) as client:
        assert client.ask().cost_usd == pytest.approx((100 * 1 + 800 * 0.05 + 100 * 1.25 + 100 * 5) / 1e6)


def test_a_refusal_by_the_model_fails_its_node_after_one_paid_call(search):
    run = search(after(completion(None, refusal="I cannot.")), "budget.steps=2", "review=printed", *PRICED)
    refused, good = run.nodes
    assert (refused.failure, refused.cost_usd, len(run.requests)) == ("refusal", 0.02, 2)
    assert "I cannot." in refused.error and not good.is_buggy


def test_eight_workers_do_not_all_spend_the_last_dollar(search):
    dear = ("llm.price.input=200", "llm.price.output=1000")  # 30 cents a call
    run = search(GOOD, "workers=8", "agent.num_drafts=8", "budget.usd=1", *dear)
    assert (len(run.requests), run.result["stopped_by"]) == (3, "usd") and run.result["valid_submission"]


def test_the_money_budget_holds_with_every_call_charged(search):
    run = search(GOOD, "variant=hpo", "budget.usd=0.25", "budget.steps=99", "workers=3", *PRICED)
    assert run.result["cost_usd"] == pytest.approx(0.02 * len(run.requests)) and len(run.requests) == 12
    assert run.result["stopped_by"] == "usd" and run.result["valid_submission"]
    assert set(run.result["usage"]) == {"code", "review", "hpo_reward"}


def test_every_role_goes_to_the_base_url_with_only_the_given_parameters(search):
    run = search(
        GOOD,
        "llm.model=gpt-x",
        "llm.judge_model=org/name",
        "+llm.params.top_k=5",
        "variant=hpo",
        "budget.steps=1",
    )
    assert [request.body["model"] for request in run.requests] == ["gpt-x", "org/name", "org/name"]
    sent = {"model", "messages", "stream", "stream_options", "top_k"}
    assert all(request.body.keys() == sent for request in run.requests)
