import csv

import numpy as np
import pytest

from physcorr.errors import InputError
from physcorr.eval.entries import gather_entries
from physcorr.eval.reading import read_table
from physcorr.report import format_table, write_csv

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
        "video,rollout_1\né.mp4,0.25\nb.mp4,1.125\nc.mp4,\nTotal,1.375\n",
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
        ('video,rollout_1,prompt\na,1,x\nb,2,"y\nc,3,z\n', "quote after line 2 is never closed"),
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


def test_random_text_and_numbers_survive_any_separator_and_line_end(tmp_path):
    rng, letters = np.random.default_rng(0), list("ab é日=+@'\",;|\t\n<\\")
    for _ in range(200):
        names, values = [f"{''.join(rng.choice(letters, 6))}.mp4".strip() for _ in range(4)], rng.normal(size=4)
        with (tmp_path / "a.csv").open("w", newline="", encoding=rng.choice(["utf-8", "utf-8-sig"])) as file:
            writer = csv.writer(file, delimiter=rng.choice(list(",;\t")), lineterminator=rng.choice(["\n", "\r\n"]))
            writer.writerows([("video", "rollout_1"), *zip(names, values, strict=True)])
        table = read_table(tmp_path / "a.csv", LAYOUT)
        unescaped = [name[1:] if name.startswith(("'=", "'+", "'@", "'\t")) else name for name in names]
        assert (table.text("video"), table.numbers("rollout_1").tolist()) == (unescaped, values.tolist())


@pytest.mark.parametrize(
    "whole",
    [
        "frame,ball,x,y,radius,status\n0,0,1.5,2,3,seen\n0,1,4,5,3,seen\n1,0,2,2,3,seen\n1,,7,7,3,extra\n",
        'video,scene,crop,fps\na.mp4,a.npz,"0,0,8,8",15\nb.mp4,billiards,,\n',
    ],
)
def test_a_table_damaged_at_random_is_read_or_refused_in_one_line(tmp_path, whole):
    rng, refusals = np.random.default_rng(0), 0
    for _ in range(400):
        text = np.array(list(whole), object)
        text[rng.integers(len(text), size=2)] = rng.choice(np.array([*',;"\n-9 \0²', "", "1e99", "nan"], object), 2)
        (tmp_path / "a.csv").write_text("".join(text))
        try:
            assert gather_entries([str(tmp_path / "a.csv")])
        except InputError as error:
            assert "a.csv" in str(error) and "\n" not in str(error)
            refusals += 1
    assert 0 < refusals < 400
