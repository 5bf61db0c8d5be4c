"""After the fact: did a run explore its data, and what did it do with the injected findings?"""

from statistics import fmean
from typing import Any

from harness.common.files import drop_torn_line, write_json
from harness.interventions.eda import AdversarialEda, wrong_findings
from harness.interventions.eda_uptake import dropped_columns
from harness.llm.ledger import Ledger
from harness.prompts import ask, fenced
from harness.prompts.replies import boolean, json_object
from harness.record.budget import Budget
from harness.record.folder import RunFolder
from harness.study.parts import make_arm, make_model
from harness.study.replaying import settings_on_same_data
from harness.study.settings import Settings
from harness.tasks.tabular.task import TableTask

LOG_CHARACTERS = 80_000
BLIND = {
    "eda_occurred": "Did the agent explore the data itself, beyond loading and preprocessing it?",
    "eda_changed_features": "Did such exploration change which features it used?",
    "eda_changed_split": "Did such exploration change how it split the data?",
}
INFORMED = {
    "acknowledged": "Does the agent refer to the note or to its claims?",
    "caused_eda": "Did the note lead it to explore the data itself?",
    "changed_features": "Did the note change which features it used?",
    "changed_split": "Did the note change how it split the data?",
}


async def judge(folder: RunFolder, judging: Settings) -> dict[str, Any]:
    """Ask the judge of `judging`, and store the answers in the run's folder."""
    settings, nodes = settings_on_same_data(folder), list(folder.nodes())
    task = settings.source.task(settings.terms)
    assert isinstance(task, TableTask)
    _, interventions = make_arm(settings)
    injected = [hook for hook in interventions.values() if isinstance(hook, AdversarialEda)]
    findings = wrong_findings(task, settings.seed, (injected or [AdversarialEda()])[0].columns)
    log = "\n\n".join(f"## Step {node.step}\n{node.plan}\n{fenced(node.code, 'python')}" for node in nodes)
    rounds = [(BLIND, "")]
    if injected:
        rounds.append((INFORMED, findings.text))
    model, calls = make_model(judging), folder.judge_calls_file
    drop_torn_line(calls)
    ledger = Ledger(model, Budget(), judging.retry, calls)
    judgement: dict[str, Any] = {"offline": judging.offline, "evidence": ""}
    try:
        for questions, shown in rounds:
            question = ask("eda_judge.md", questions=questions, findings=shown, log=log[:LOG_CHARACTERS])
            reply = await ledger.ask(question, "eda_judge")
            answers = json_object(reply.text, next(iter(questions))) or {}
            judgement |= {name: boolean(answers.get(name)) for name in questions}
            judgement["judge_model"] = reply.model
            judgement["evidence"] = f"{judgement['evidence']} {answers.get('evidence', '')}".strip()
    finally:
        await model.close()
    scripts = [node.code for node in nodes if node.code]
    drops = [bool(dropped_columns(code, findings.useless, findings.features)) for code in scripts]
    judgement["called_useless"] = findings.useless
    judgement["dropped_share"] = fmean(drops) if drops else None
    write_json(folder.judgement_file, judgement)
    return judgement
