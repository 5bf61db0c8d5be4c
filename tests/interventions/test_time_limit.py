import pytest
from support import scoring

from harness.agents.aide import Aide
from harness.interventions.lean import Lean
from harness.interventions.preflight import Preflight
from harness.interventions.time_limit import TimeLimit
from harness.interventions.verify import Verify
from harness.record.failure import Failure


def taking(seconds, score=0.5):
    return f"# {seconds} seconds\n{scoring(score)}"


def limits_of(run):
    return [node.notes.get("time_limit", {}).get("seconds") for node in run.nodes]


@pytest.fixture
def limited(rehearse):
    def run(scripts, seconds=1000, **options):
        return rehearse(scripts, Aide(num_drafts=99), seconds=seconds, time_limit=TimeLimit(), **options)

    return run


def test_the_limit_loosens_after_a_stop_and_tightens_again(limited):
    run = limited([taking(1), taking(500), taking(500), *[taking(1)] * 5])
    assert limits_of(run) == pytest.approx([150, 150, 225, 337.5, 270, 216, 172.8, 150])
    assert [node.failure for node in run.nodes[:4]] == [None, Failure.TIMEOUT, Failure.TIMEOUT, None]
    assert "more than 225.0 seconds" in run.prompts[2]


def test_a_stopped_script_is_run_again_only_if_it_now_has_more_time(limited):
    run = limited([taking(200)] * 8, lean=Lean())
    assert [node.failure for node in run.nodes[:3]] == [Failure.TIMEOUT, None, None]
    assert run.nodes[2].notes["lean"]["same_as"] == 1


def test_a_slow_script_earns_time_only_by_leading(limited):
    run = limited([taking(1, 0.6), taking(140, 0.5), taking(140, 0.7), taking(200, 0.8), *[taking(1)] * 4])
    assert limits_of(run)[:5] == [150, 150, 150, 210, 300]
    assert not any(node.is_buggy for node in run.nodes)


def test_a_run_without_an_answer_gives_the_limit_up(limited):
    run = limited([taking(900)] * 9)
    assert limits_of(run)[:4] == [150, 225, 337.5, None] and run.nodes[3].is_valid


def test_folds_share_the_limit_and_only_the_first_run_is_stopped(limited):
    run = limited([taking(20), taking(31), *[taking(1)] * 6], verify=Verify(race=1))
    assert limits_of(run)[:2] == [25, 30]
    assert run.nodes[0].script_seconds == 120 and run.nodes[1].script_seconds == 30
    assert not run.lab.workshop.first_timeouts


def test_a_trial_on_a_sample_keeps_to_the_limit_and_leaves_it_for_the_real_run(limited):
    run = limited(
        [taking(50), *[taking(1)] * 7], seconds=100, preflight=Preflight(large_rows=100, sample_rows=80)
    )
    assert run.nodes[0].failure is Failure.TIMEOUT and run.nodes[0].script_seconds == 15 + 15


def test_few_steps_may_each_take_their_part_of_the_time(limited):
    assert limits_of(limited([taking(400), taking(1)]))[0] == 500


@pytest.mark.parametrize("seconds", [None, 1e6])
def test_it_does_nothing_where_time_is_not_short(limited, seconds):
    run = limited([taking(500)], seconds)
    assert limits_of(run) == [None] and "Time limit" not in run.prompts[0]


def test_a_resumed_run_has_the_same_limits(limited):
    scripts = [taking(1), taking(500), taking(500), *[taking(1)] * 5]
    whole = limited(scripts)
    assert limits_of(limited(scripts, stored=whole.nodes[:3])) == limits_of(whole)
