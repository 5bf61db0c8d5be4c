import itertools
import json

import pytest
from scripted_server import calling, completion, failure
from support import lines_of

from harness.app.config import compose
from harness.common.errors import HarnessError
from harness.llm.model import OutageError
from harness.record.failure import Failure
from harness.study.parts import make_arm

SUBMIT = "cp input/sample_submission.csv submission/submission.csv"
SPOIL = "echo nonsense > submission/submission.csv"


def saying(*replies):
    """Text is a command. The model's replies run out into stops."""
    queue = itertools.chain(replies, itertools.repeat(completion("Done.")))

    def answer(request):
        reply = next(queue)
        return calling("bash", "A plan.", command=reply) if isinstance(reply, str) else reply

    return answer


def solution(code):
    return f"cat > solution.py <<'END'\n{code}\nEND\npython solution.py"


def kinds(run):
    return ["valid" if node.is_valid else node.failure or "look" for node in run.nodes]


def last_words(run):
    return [request.messages[-1]["content"] for request in run.requests]


def test_each_command_is_a_node_and_the_last_valid_submission_counts(search):
    commands = [
        "echo kept > note; head -1 instructions.md",
        f"{SUBMIT}; echo VALIDATION_SCORE=0.9",
        "cat note; ls missing",
        f"echo '# last' > solution.py; {SUBMIT}; false",
        SPOIL,
        "seq 100000",
    ]
    priced = ("llm.price.input=1", "llm.price.output=10")
    run = search(saying(*commands), "agent=shell", "budget.steps=6", *priced)
    assert kinds(run) == ["look", "valid", Failure.ERROR, "valid", Failure.INVALID_SUBMISSION, "look"]
    assert [node.command for node in run.nodes] == commands
    assert [node.parent for node in run.nodes] == [None, None, 1, 2, 3, 4]
    assert [node.validation_score for node in run.nodes] == [None, 0.9, None, None, None, None]
    assert [node.calls for node in run.nodes] == [[line] for line in range(6)]
    assert [node.cost_usd for node in run.nodes] == pytest.approx([0.002] * 6)
    assert (run.result["best_step"], run.result["valid_nodes"], run.result["score"]) == (3, 2, 0.5)
    assert (run.folder / "best_solution.py").read_text() == "# last\n"
    assert json.loads((run.folder / "test_scores.json").read_text()) == {"1": 0.5, "3": 0.5}
    told = last_words(run)
    assert told[1].startswith("# Task") and "no submission yet" in told[1] and "Steps left: 5" in told[1]
    assert "format is valid" in told[2] and "not valid" in told[5]
    assert told[3].startswith("kept") and "exit status 2" in told[3] and "format is valid" in told[3]
    assert "missing" in run.nodes[2].error and len(run.nodes[5].output) < 11_000
    for earlier, later in itertools.pairwise(run.requests):
        assert later.messages[: len(earlier.messages)] == earlier.messages


def test_a_link_in_place_of_the_submission_is_not_followed(search, tmp_path):
    outside = tmp_path / "outside" / "submission.csv"
    outside.parent.mkdir()
    outside.write_text("secret")
    links = [f"ln -s {outside} submission/", f"rm -r submission; ln -s {outside.parent} submission"]
    run = search(saying(*links), "agent=shell", "budget.steps=2")
    assert kinds(run) == ["look", "look"] and not run.result["valid_submission"]


@pytest.mark.parametrize(("nudges", "steps"), [(0, 1), (2, 5)])
def test_it_is_asked_to_go_on(search, nudges, steps):
    run = search(saying(completion("Done."), "true"), "agent=shell", f"agent.nudges={nudges}")
    assert len(run.nodes) == steps and run.result["stopped_by"] == "agent"
    assert set(kinds(run)) == {"look"}
    assert sum("go on" in text for text in last_words(run)) == (3 if nudges else 0)


def test_several_calls_in_one_reply_and_calls_that_make_no_sense(search):
    def call(name, arguments):
        return {
            "id": name + arguments,
            "type": "function",
            "function": {"name": name, "arguments": arguments},
        }

    calls = [
        call("bash", '{"command": "echo one"}'),
        call("bash", '{"comm'),
        call("python", '{"command": "x"}'),
    ]
    replies = saying(completion(None, "tool_calls", tool_calls=calls), completion("I will", "length"), SUBMIT)
    run = search(replies, "agent=shell", "budget.steps=5")
    assert kinds(run) == ["look", *[Failure.NO_SCRIPT] * 3, "valid"]
    assert [turn["tool_call_id"] for turn in run.requests[1].messages[-3:]] == [call["id"] for call in calls]


@pytest.mark.parametrize("limit", ["setting", "server"])
def test_a_full_context_is_compacted_at_the_cost_of_no_step(search, limit):
    def answer(request):
        if not request.tools:
            return "My notes."
        if len(request.text) > 30_000 and limit == "server":
            return failure(400, "This model's maximum context length is 8000.", "context_length_exceeded")
        reply = calling("bash", command="seq 2000")
        reply.body["usage"]["prompt_tokens"] = len(request.text) // 3
        return reply

    setting = ["agent.context_tokens=10000"] if limit == "setting" else []
    run = search(answer, "agent=shell", "budget.steps=6", *setting)
    assert kinds(run) == ["look"] * 6 and run.result["usage"]["summary"]["calls"] >= 1
    assert "My notes." in run.requests[-1].text and "# Task" in run.requests[-1].text
    assert max(len(call["messages"]) for call in lines_of(run.folder / "calls.jsonl")) < 12


def test_a_model_that_refuses_everything_ends_the_run(search):
    run = search(lambda request: completion(None, refusal="No."), "agent=shell")
    assert set(kinds(run)) == {Failure.REFUSAL} and run.result["stopped_by"] == "prompts"


def test_a_server_that_takes_no_prompt_makes_no_null_run(search):
    with pytest.raises(HarnessError, match="took none of the last 2"):
        search(lambda _: failure(413, "Too big"), "agent=shell", "budget.steps=2")


@pytest.mark.parametrize("killed_in_a_command", [False, True])
def test_it_resumes_with_its_workspace_and_conversation(search, tmp_path, killed_in_a_command):
    options = ("agent=shell", "budget.steps=4", "retry.attempts=1")
    with pytest.raises(OutageError):
        search(saying("echo kept > a", SUBMIT, "cat a", failure(503, "down")), *options, name="run")
    if killed_in_a_command:
        journal = tmp_path / "run" / "journal.jsonl"
        journal.write_text("".join(journal.read_text().splitlines(keepends=True)[:-1]))
    run = search(saying("cat a"), *options, name="run")
    assert kinds(run) == ["look", "valid", "look", "look"] and run.result["valid_submission"]
    assert [node.calls for node in run.nodes] == [[0], [1], [2], [3]]
    (request,) = run.requests
    assert [turn["role"] for turn in request.messages[2:]] == ["assistant", "tool"] * 3
    assert request.messages[-1]["content"].startswith("kept") and run.nodes[3].output == "kept\n"


def test_a_call_of_unknown_cost_leaves_the_other_nodes_costs_known(search):
    unpriced = calling("bash", "A plan.", command="true")
    del unpriced.body["usage"]
    prices = "llm.price.input=1", "llm.price.output=10"
    run = search(saying("true", unpriced, "true"), "agent=shell", "budget.steps=3", *prices)
    assert [node.cost_usd for node in run.nodes] == [pytest.approx(0.002), None, pytest.approx(0.002)]


def test_a_command_that_the_deadline_cuts_is_censored_and_the_submission_stays(search, monkeypatch):
    deadline = property(lambda budget: None if budget.steps_used == 1 else 0)
    monkeypatch.setattr("harness.record.budget.Budget.deadline", deadline)
    run = search(saying(SUBMIT, SPOIL), "agent=shell", "budget.steps=2")
    assert run.nodes[1].censored and run.result["valid_submission"]


def test_a_long_command_is_stopped(search, shared_sandbox, monkeypatch):
    monkeypatch.setattr(shared_sandbox, "limits", shared_sandbox.limits.model_copy(update={"timeout": 0.05}))
    run = search(saying("sleep 99"), "agent=shell", "budget.steps=2")
    assert run.nodes[0].failure is Failure.TIMEOUT and "time limit" in last_words(run)[1]


def test_debug_hpo_prompt_and_eda_reach_it(search):
    commands = [
        solution("import os\nos.copy('a', 'b')"),
        "cat solution.py",
        solution(f"import os\nos.system('{SUBMIT}')"),
        "true",
    ]
    run = search(saying(*commands), "agent=shell", "budget.steps=4", "variant=[debug,hpo_prompt,eda]")
    assert run.nodes[0].error.startswith("AttributeError") and run.nodes[0].error_line == 2
    assert all(run.result["acted"].values())
    last = run.requests[-1]
    assert "# Tuning method" in last.messages[0]["content"]
    assert last.text.count("only add noise") == 1
    assert "This repair worked" in last.messages[-1]["content"] and "+os.system" in last.text


@pytest.mark.parametrize(
    ("agent", "variant"), [("shell", "thompson"), ("shell", "verify"), ("codex", "debug")]
)
def test_a_variant_that_cannot_work_is_refused(agent, variant):
    settings = compose(["task=breast-cancer", f"agent={agent}", f"variant={variant}", "llm=offline"])
    with pytest.raises(HarnessError, match=f"{variant} cannot work with agent={agent}"):
        make_arm(settings)


def test_the_offline_coder_rehearses_it(search):
    run = search(None, "agent=shell", "llm=offline", "llm.fault_rate=0", "budget.steps=2", "cv_folds=1")
    assert kinds(run) == ["look", "valid"] and run.result["score"] > 0.9 < run.result["validation_score"]
