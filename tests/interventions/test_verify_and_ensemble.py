import shutil

import numpy as np
import pandas as pd
import pytest
from support import predicting, scoring
from tables import FRAME, delivered, own_task

from harness.agents.aide import Aide
from harness.agents.mlevolve import MlEvolve
from harness.interventions.ensemble import Ensemble
from harness.interventions.informed import Informed
from harness.interventions.parallel_folds import ParallelFolds
from harness.interventions.verify import Verify
from harness.search.state import Move

HONEST = """
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier
train, test, s = (pd.read_csv(f'input/{name}.csv') for name in ('train', 'test', 'sample_submission'))
assert not set(train.id) & set(test.id) and s.columns[1] not in test
X = test.columns.drop('id')
s[s.columns[1]] = ExtraTreesClassifier(10, random_state=0).fit(train[X], train[s.columns[1]]).predict_proba(test[X])[:, 1]
s.to_csv('submission/submission.csv', index=False)
print(f'{len(train)} rows')
print('VALIDATION_SCORE=0.6')
"""


ONLY_ON_ALL_ROWS = "assert len(pd.read_csv('input/train.csv')) == 398\n"
RADIUS = "t.iloc[:, 21] / t.iloc[:, 21].std()"


def noisy(seed, size=1.0, score=0.5):
    """A good feature, with noise that is the same for a row wherever it is predicted."""
    noise = f"np.random.default_rng({seed}).normal(size=1000)[t.id]"
    return predicting(f"{RADIUS} + {size} * {noise}", score)


def drafts():
    return Aide(num_drafts=99)


def runs_of(run):
    return [run.lab.sandbox.scripts.count(node.code) for node in run.nodes]


def test_a_false_score_wins_only_without_verify(rehearse):
    assert rehearse([scoring(0.999), HONEST]).search.choose() == {0: 1}
    run = rehearse([scoring(0.999), HONEST.replace("VALIDATION", "NO")], verify=Verify(race=1))
    assert run.search.choose() == {1: 1}
    assert run.nodes[0].validation_score == 0.5 and run.nodes[1].validation_score > 0.95
    assert run.nodes[1].output.startswith("398 rows")  # trained on all


@pytest.mark.parametrize("race", [None, 1])
def test_a_script_that_breaks_on_a_fold_is_buggy_but_beats_no_submission(rehearse, race):
    run = rehearse([noisy(0, 0.1) + ONLY_ON_ALL_ROWS], verify=Verify(race=race))
    assert "when rerun" in run.nodes[0].error and "AssertionError" in run.nodes[0].output
    answer = delivered(run)
    assert answer.score > 0.9 and answer.validation_score is None


def test_a_blend_beats_its_members_and_reports_its_own_score(rehearse):
    run = rehearse([noisy(seed) for seed in range(4)], drafts(), verify=Verify(race=1), ensemble=Ensemble())
    answer = delivered(run)
    assert len(answer.members) >= 3
    assert answer.validation_score > run.search.journal.best.validation_score + 0.02
    assert answer.score > max(answer.grade(run.lab.workshop.submission(node)) for node in answer.members)


def test_a_blend_without_folds_claims_no_score(rehearse):
    answer = delivered(rehearse([noisy(seed, score=0.8 + seed / 100) for seed in range(3)], MlEvolve()))
    assert len(answer.members) == 3 and answer.validation_score is None


@pytest.mark.parametrize(("claimed", "is_chosen"), [(0.99, True), (0.801, False)])
def test_the_best_node_stays_a_candidate_if_it_fails_only_on_folds(rehearse, claimed, is_chosen):
    scripts = [noisy(0, score=0.8), noisy(1, score=0.8), noisy(2, 0.1, claimed) + ONLY_ON_ALL_ROWS]
    run = rehearse(scripts, drafts(), ensemble=Ensemble())
    assert set(run.search.choose()) == ({2} if is_chosen else {0, 1})


def test_a_hopeless_node_is_dropped_after_one_fold_and_stays_valid(rehearse):
    scripts = [noisy(0), predicting(f"-{RADIUS}"), noisy(1)]
    raced = rehearse(scripts, drafts(), verify=Verify(race=1), ensemble=Ensemble())
    whole = rehearse(scripts, drafts(), verify=Verify(), ensemble=Ensemble())
    assert runs_of(raced) == [6, 1, 6]
    assert runs_of(whole) == [6, 6, 6]
    dropped = raced.nodes[1]
    assert not dropped.is_buggy and dropped.notes["verify"]["dropped"] and dropped.output
    assert dropped.validation_score == pytest.approx(whole.nodes[1].validation_score, abs=0.05)
    assert set(raced.search.choose()) == {0, 2}


def test_folds_side_by_side_change_no_result(rehearse):
    breaks_on_a_later_fold = noisy(5) + "assert t.id.min() % 2\n"
    scripts = [noisy(0), predicting(f"-{RADIUS}"), breaks_on_a_later_fold, *map(noisy, range(1, 5))]

    def run(**more):
        return rehearse(scripts, drafts(), verify=Verify(race=1), ensemble=Ensemble(), **more)

    alone, together = run(), run(parallel_folds=ParallelFolds())
    assert together.lab.sandbox.turns.taken > 0 == alone.lab.sandbox.turns.taken
    for one, other in zip(alone.nodes, together.nodes, strict=True):
        assert (one.validation_score, one.error, one.notes) == (
            other.validation_score,
            other.error,
            other.notes,
        )
    assert together.nodes[2].is_buggy and runs_of(together)[:2] == [6, 1]
    assert delivered(together).file.read_text() == delivered(alone).file.read_text()


def test_a_worse_node_races_on_only_if_a_blend_can_use_it(rehearse):
    scripts = [noisy(0, 1.0), noisy(1, 2.0)]
    alone = rehearse(scripts, drafts(), verify=Verify(race=1))
    blended = rehearse(scripts, drafts(), verify=Verify(race=1), ensemble=Ensemble())
    assert runs_of(alone)[1] < 5 and runs_of(blended)[1] == 6
    assert set(blended.search.choose()) == {0, 1}


def test_a_gain_for_the_blend_that_is_within_noise_keeps_no_node_racing(rehearse):
    run = rehearse([noisy(0, 0.1), noisy(1, 0)], drafts(), verify=Verify(race=1), ensemble=Ensemble())
    assert run.nodes[1].notes["verify"]["dropped"]


def test_bare_labels_that_are_clearly_behind_are_dropped_although_they_differ(rehearse, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(2000, 2)), columns=["a", "b"])
    table["y"] = np.where(table.a + 0.6 * table.b > 0, "up", "down")
    task = own_task(tmp_path, table, "accuracy")
    scripts = [FRAME.format(f"s['y'] = np.where(t.{name} > 0, 'up', 'down')") for name in "ab"]
    run = rehearse(scripts, drafts(), task=task, verify=Verify(race=1), ensemble=Ensemble())
    assert runs_of(run) == [6, 1]


def test_only_what_may_be_submitted_is_fitted_on_all_rows(rehearse):
    run = rehearse([noisy(0), noisy(0) + "# the same\n"], MlEvolve(), verify=Verify(race=1))
    assert run.nodes[1].validation_score == run.nodes[0].validation_score
    assert len(run.lab.sandbox.scripts) == 6 + 5 and run.search.choose() == {0: 1}


def test_the_best_node_has_a_submission_after_every_step(rehearse):
    class Watched(Verify):
        def observe(self, node):
            super().observe(node)
            best = self.lab.journal.best
            assert not best or self.lab.workshop.submission(best).exists()

    breaks_on_all_rows = noisy(9, 0) + ONLY_ON_ALL_ROWS.replace("==", "<")
    scripts = [noisy(0, 2), breaks_on_all_rows, noisy(1, 1), noisy(2, 3), noisy(3, 0.3), "1 / 0"]
    run = rehearse(scripts, drafts(), workers=2, verify=Watched(race=1))
    assert sorted(node.ticket for node in run.nodes if node.is_buggy) == [1, 5]
    assert run.search.journal.best.ticket == 4


def test_an_extended_run_makes_the_files_that_it_has_lost_again(rehearse):
    scripts = [noisy(seed) for seed in range(4)]

    def run(**options):
        return rehearse(scripts, drafts(), verify=Verify(race=1), ensemble=Ensemble(), **options)

    whole, extended = delivered(run()), delivered(run(stored=run(steps=3).nodes))
    assert extended.file.read_text() == whole.file.read_text()


def test_a_member_that_cannot_be_run_again_is_left_out(rehearse):
    run = rehearse([noisy(seed) for seed in range(3)], drafts(), ensemble=Ensemble())
    run.nodes[0].code = "1 / 0"
    shutil.rmtree(run.lab.workshop.folder(run.nodes[0]))
    members = delivered(run).members
    assert set(members) == set(run.nodes[1:]) and sum(members.values()) == pytest.approx(1)


def test_a_replayed_node_races_against_the_leader_that_it_had(rehearse):
    class Replaying(Aide):
        def propose(self, state):
            return Move("draft", notes={"verify": {"known": min(1, len(state.journal))}})

    scripts = [noisy(0, 3), noisy(1, 0), noisy(2, 1.5)]
    assert rehearse(scripts, drafts(), verify=Verify(race=1)).nodes[2].notes["verify"]["dropped"]
    assert rehearse(scripts, Replaying(), verify=Verify(race=1)).nodes[2].notes["verify"]["fitted"]


def test_a_replayed_node_that_had_no_leader_does_not_race(rehearse):
    scripts = [noisy(0, 0), noisy(1, 3)]
    recorded = sorted(
        rehearse(scripts, drafts(), workers=2, verify=Verify(race=1)).nodes, key=lambda node: node.ticket
    )

    class Replaying(Aide):
        def propose(self, state):
            return Move("draft", notes=recorded[state.ticket].notes)

    replayed = rehearse(scripts, Replaying(), verify=Verify(race=1)).nodes
    assert [node.validation_score for node in replayed] == [node.validation_score for node in recorded]


@pytest.mark.parametrize("columns", ["classes", "sample"])
def test_a_class_that_starts_late_has_probability_0_in_earlier_folds(rehearse, tmp_path, columns):
    rng = np.random.default_rng(0)
    y = np.r_[rng.choice(list("ab"), 130), rng.choice(list("abc"), 70)]
    table = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=200), "y": y})
    task = own_task(tmp_path, table, "log_loss", time_column="day")
    names = {"classes": "'y_' + shares.index", "sample": "s.columns[1:]"}[columns]
    script = FRAME.format(
        f"shares = train.y.value_counts(normalize=True).sort_index(); names = {names}\n"
        "s = s[['id']].assign(**dict(zip(names, shares, strict=True)))"
    )
    run = rehearse([script], task=task, verify=Verify(race=1))
    assert run.nodes[0].error is None and delivered(run).score < 2


def test_the_order_of_a_folds_rows_says_nothing_of_their_labels(rehearse, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.random(400), "y": rng.integers(0, 2, 400)})
    task = own_task(tmp_path, table, "roc_auc")
    rehearse([scoring(1)], task=task)
    train = tmp_path / "prepared/public/train.csv"
    pd.read_csv(train).sort_values("y").to_csv(train, index=False)
    run = rehearse([FRAME.format("s['y'] = np.linspace(0, 1, len(s))")], task=task, verify=Verify())
    assert run.nodes[0].validation_score == pytest.approx(0.5, abs=0.1)


def test_a_blend_of_labels_uses_the_probabilities_that_scripts_leave(rehearse, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(600, 2)), columns=["a", "b"])
    table["y"] = np.where(table.a + table.b > 0, "up", "down")
    task = own_task(tmp_path, table, "accuracy", test_size=0.3)
    labels = "p = 1 / (1 + np.exp(-t.{})); s['y'] = np.where(p > 0.5, 'up', 'down')\n"
    chances = "s[['id']].assign(y_up=p, y_down={})[::-1].to_csv('submission/probabilities.csv', index=False)"

    def score(extra):
        scripts = [FRAME.format(labels.format(name) + extra) for name in "ab"]
        run = rehearse(scripts, drafts(), task=task, ensemble=Ensemble(), informed=Informed())
        assert "submission/probabilities.csv" in run.prompts[0] and "`y_down`" in run.prompts[0]
        return delivered(run).score

    assert score(chances.format("1 - p")) > 0.98
    assert score(chances.format("'nonsense'")) == score("") < 0.85
