import ast
import json

import pytest
from support import scoring, step_of, writing

from harness.agents.aide import Aide
from harness.interventions import tuning_code
from harness.interventions.tuning import TuningDirective, TuningReward, read_grade, tuning_reward

UNTUNED = "from sklearn.ensemble import RandomForestClassifier\nRandomForestClassifier()\n"


def graded(scripts, grades):
    grades, write = iter(grades), writing(scripts)
    return lambda request: (
        json.dumps({"grade": next(grades)}) if '"grade"' in request.text else write(request)
    )


def test_the_papers_example(rehearse):
    run = rehearse(graded([UNTUNED + scoring(0.803140)], [0]), steps=1, hpo_reward=TuningReward())
    (node,) = run.nodes
    assert node.validation_score == 0.803140
    assert round(node.validation_score + node.bonus, 6) == 0.787077
    assert run.lab.ledger.usage["hpo_reward"]["calls"] == 1


def test_a_penalty_raises_a_score_that_is_minimised(rehearse):
    run = rehearse(graded([UNTUNED + scoring(2.0)], [0]), task="abalone", steps=1, hpo_reward=TuningReward())
    assert run.nodes[0].bonus == pytest.approx(0.04)
    assert "penalty: the search takes its score as 0.04 worse" in run.nodes[0].notes["hpo_reward"]["said"]


def test_the_bonus_picks_the_parent_but_never_the_submission(rehearse):
    replies = graded([scoring(0.80), scoring(0.79), scoring(0.1)], [0, 3, 0])
    run = rehearse(replies, Aide(num_drafts=2), steps=3, hpo_reward=TuningReward())
    assert (run.nodes[2].parent, run.search.choose()) == (1, {0: 1})
    assert run.nodes[1].reward_bonus == 0.75
    assert "Score: 0.8\n" in run.prompts[2]


@pytest.mark.parametrize(("part", "directive"), [(TuningDirective, True), (TuningReward, False)])
def test_directive_and_control_loop_are_separate(rehearse, part, directive):
    run = rehearse([scoring(0.5)] * 2, Aide(num_drafts=1), hpo=part())
    assert ("logarithmic scales" in run.prompts[1]) == directive
    assert ("must include hyperparameter tuning" in run.prompts[1]) != directive
    assert sum(step_of(request) is None for request in run.requests) == (2 if directive else 4)


def test_the_reward_table():
    table = [[tuning_reward(grade, progress) for grade in range(4)] for progress in (0.39, 0.4, 0.7)]
    assert table == [[-0.3, -0.1, 0, 0], [-0.3, -0.1, 0.15, 0.15], [-0.3, -0.1, 0.15, 0.35]]


@pytest.mark.parametrize(
    ("reply", "grade"),
    [
        ('{"grade": 2}', 2),
        ("3", 3),
        ("Score: 1. Shallow.", 1),
        ('So {"grade": "3"}', 3),
        ("It tries 12 settings, so not grade 1.\n\n**Grade:** 3", 3),
        ("The grade is 2.", 2),
        ("3-fold CV with default parameters, no tuning. Grade: 0", 0),
        ("3-fold CV with default parameters.", 0),
        ("1. It uses Optuna.\n2. It tries 100 settings.\n\nGrade: 3", 3),
        ("Grade: 1. For grade 3 it would have to search more.", 1),
        ("2, as grade 3 needs a wider search", 2),
        ("10", 0),
        ("", 0),
        ('{"grade": 7}', 0),
    ],
)
def test_reading_the_judge(reply, grade):
    assert read_grade(reply) == grade


@pytest.mark.parametrize(
    ("code", "capped"),
    [
        ("s = RandomizedSearchCV(m, p, n_iter=3)\ns.best_params_", True),
        ("N = 4\ns = RandomizedSearchCV(m, p, n_iter=N)\ns.best_params_", True),
        ("s = RandomizedSearchCV(m, p, n_iter=30)\ns.best_params_", False),
        ("s = RandomizedSearchCV(m, p, n_iter=30).fit(X, y)\ns.predict(X)", False),
        ("s = RandomizedSearchCV(m, p, n_iter=30)\nm.predict(X)  # s.best_params_", True),
        ("s = RandomizedSearchCV(m, p)\nfitted = s.fit(X, y)\nfitted.decision_function(X)", False),
        ("def tune():\n    s = RandomizedSearchCV(m, p)\n    return s.fit(X, y)\ntune().predict(X)", False),
        ("def tune():\n    s = RandomizedSearchCV(m, p).fit(X, y)\n    return s.best_score_", True),
        ("g = {'a': [1, 2], 'b': [1, 2, 3]}\nGridSearchCV(m, g).best_estimator_", True),
        ("GridSearchCV(m, param_grid={'a': [1, 2], 'b': [1, 2], 'c': [1, 2]}).best_estimator_", False),
        ("from x import GridSearchCV\n# n_iter=2\nfor c in range(20): fit(c)", False),
    ],
)
def test_caps_come_from_the_syntax_tree(code, capped):
    assert bool(tuning_code.cap(ast.parse(code))) == capped


@pytest.mark.parametrize(
    ("code", "reward"),
    [
        (UNTUNED + "# no stacking", 0.1),
        ("lgb.train(p, d)\nRidge()", -0.1),
        ("VotingClassifier([])", -0.1),
        ("x = 1", 0),
    ],
)
def test_diversity(code, reward):
    assert tuning_code.diversity(ast.parse(code)) == reward
