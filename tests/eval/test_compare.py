import pytest

from physcorr.errors import InputError
from physcorr.eval.compare import read_their_scores
from physcorr.report.scores import comparison_report

CLIPS = ["run/a/1.mp4", "run/b/1.mp4", "run/b/2.mp4", "run/b/cfé7.5.mp4", "run/b/3.mp4"]


def their(tmp_path, text):
    (tmp_path / "a.csv").write_text(f"video,rollout_1\n{text}")
    return read_their_scores(tmp_path / "a.csv", CLIPS)


def test_bias_and_rank_are_taken_over_the_rows_that_match(tmp_path):
    theirs = their(tmp_path, "C:\\old\\b\\1.mp4,2\ncfe\u03017.5,3\na/1,1\n2.gif,4\nother.mp4,10\n")
    rows = [{"video": clip, "rollout_1": index + 1.5} for index, clip in enumerate(CLIPS)]
    (found,) = theirs.agreements(rows)
    assert (found["clips"], found["bias"]) == (4, 0.5)
    assert found["rank"] == pytest.approx(1 - 6 * 2 / (4 * 15))  # one neighbouring pair is swapped
    assert "1 of the clips, and 1 of its rows" in comparison_report(theirs, rows)[-1]


@pytest.mark.parametrize(
    ("text", "cause"), [("1.mp4,1", "give more of its path"), ("2.mp4,1\n2.mp4,2", "line 3"), ("9.mp4,1", "none of")]
)
def test_rows_that_cannot_be_matched_safely_are_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        their(tmp_path, text)
