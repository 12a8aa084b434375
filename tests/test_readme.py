import re
import shlex
from pathlib import Path

from physcorr.cli import main

ROOT = Path(__file__).parents[1]


def test_the_commands_on_the_first_screen_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    first_screen = (ROOT / "README.md").read_text(encoding="utf-8").split("\n## ")[0]
    commands = re.findall(r"(?:^physcorr|python cli\.py) (.+)", first_screen, re.MULTILINE)
    assert len(commands) == 3
    for command in commands:
        # The published setting makes 1,250 updates in 50 steps; two steps take the same path.
        shortened = ["--steps", "2"] if "--cap" in command else []
        assert main([*shlex.split(command), *shortened]) == 0
        assert re.search("rollout.5", capsys.readouterr().out)
    assert len((tmp_path / "first/report/scores.csv").read_text().splitlines()) == 3  # the control and the guided clip


def test_every_link_in_the_manual_leads_to_a_file_and_a_heading():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name} links to {name}"
            if anchor:
                headings = re.findall("^#+ (.+)", target.read_text(encoding="utf-8"), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
