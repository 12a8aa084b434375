import numpy as np

from physcorr.experiments.sweep.analysis import Comparison, Pair, judge


def measures(error, speed=1.0, valid=1.0):
    return {"ranking_error": error, "rollout_1": error, "rollout_5": error, "speed_ratio": speed, "valid": valid}


def comparison(label, errors, controls, lacking=0, **run):
    pairs = [Pair(str(case), measures(errors[case], **run), measures(controls[case])) for case in range(len(errors))]
    return Comparison(label, pairs, lacking)


def cases(count):
    return list(map(str, range(count)))


def test_the_best_of_many_equal_settings_shows_no_difference_in_about_95_percent_of_trials():
    rng, findings = np.random.default_rng(0), []
    for _ in range(400):
        controls, *settings = rng.lognormal(-1, 0.4, 16) * rng.lognormal(0, 0.6, (7, 16))
        findings.append(
            judge([comparison(str(n), each, controls) for n, each in enumerate(settings)], cases(16)).finding
        )
    assert 0.92 < findings.count("no detectable difference") / 400 < 0.98


def test_a_setting_is_chosen_on_tuning_cases_and_judged_on_the_others():
    lucky, steady = np.tile([0.1, 1.5], 8), np.full(16, 0.5)
    verdict = judge([comparison("steady", steady, np.ones(16)), comparison("lucky", lucky, np.ones(16))], cases(16))
    assert (verdict.best, verdict.finding) == ("lucky", "worse")


def test_one_case_gives_no_verdict_however_many_seeds_it_has():
    pairs = [Pair("0", measures(0.1), measures(1 + seed / 100)) for seed in range(20)]
    assert judge([Comparison("a", pairs)], cases(1)).finding == Comparison("a", pairs).finding() == "no verdict"


def test_a_setting_that_failed_on_some_cases_is_not_chosen():
    fragile, whole = comparison("fragile", [0.1] * 6, np.ones(8), lacking=2), comparison("whole", [0.5] * 8, np.ones(8))
    assert judge([fragile, whole], cases(8)).best == "whole"


def test_a_win_by_slowing_or_losing_balls_is_marked():
    errors, controls = np.full(8, 0.5), np.ones(8)
    assert comparison("a", errors, controls, speed=0.99).marks() == []
    assert comparison("a", errors, controls, valid=0.8).marks() == ["wins by losing balls"]
    assert "wins by slowing balls" in judge([comparison("a", errors, controls, speed=0.7)], cases(8)).lines[0]
