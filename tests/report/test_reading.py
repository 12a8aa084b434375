import csv

import numpy as np
import pytest

from physcorr.errors import InputError
from physcorr.report import format_table, write_csv
from physcorr.report.reading import read_table

LAYOUT = (("video",), ("rollout_1",))


def read(tmp_path, content):
    (tmp_path / "a.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(tmp_path / "a.csv", LAYOUT)


@pytest.mark.parametrize(
    "content",
    [
        "video,rollout_1\né.mp4,0.25\nb.mp4,1.125\nc.mp4,\n",
        "\ufeffVideo;Rollout-1\r\né.mp4;0,25\r\n;\r\nb.mp4;1,125\r\nc.mp4;n/a",
        "sep=,\nMy scores\n\n,video , rollout 1,\n0, é.mp4, 2.5e-1,\n1,b.mp4,1.125\n2,c.mp4\n",
        'rollout_1\tvideo\n"0.25"\té.mp4\nrollout_1\tvideo\n1.125\tb.mp4\nNaN\tc.mp4\n',
    ],
)
def test_tables_as_people_save_them_read_alike(tmp_path, content):
    table = read(tmp_path, content)
    assert table.text("video") == ["é.mp4", "b.mp4", "c.mp4"]
    np.testing.assert_array_equal(table.numbers("rollout_1"), [0.25, 1.125, np.nan])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("video;rollout_1\na;1,125", "line 2: rollout_1 is '1,125'"),
        ("video;rollout_1\na;0,5\nb;1.125", r"line 3: rollout_1 is '1\.125'"),
        ("video,rollout_1\na,0,25", "line 2: more cells"),
        ("video,rollout_1,Rollout 1\na,1,2", "two 'rollout_1' columns"),
        ("video,score\na,1", "name them video, rollout_1"),
        ("video,rollout_1\n", "no rows"),
        ("video,rollout_1\né,1".encode("utf-16"), "not UTF-8"),
    ],
)
def test_an_ambiguous_table_is_refused_with_its_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, content).numbers("rollout_1")


def test_formulas_are_written_as_text_and_read_back_whole(tmp_path):
    names = ["=1+1", "@SUM(A1)", "-2.mp4", 'a,"b"\nc']
    write_csv(tmp_path / "a.csv", [{"video": name, "rollout_1": -0.5} for name in names])
    with (tmp_path / "a.csv").open(newline="") as file:
        assert list(csv.reader(file))[1:4] == [[f"'{name}", "-0.5"] for name in names[:3]]
    assert read_table(tmp_path / "a.csv", LAYOUT).text("video") == names


def test_a_text_table_keeps_a_row_on_one_line():
    rows = [{"video": "a\nb", "error": 0.5}, {"video": "c", "error": None}]
    assert format_table(rows).splitlines() == ["video   error", "a\\nb   0.5000", "c           -"]
