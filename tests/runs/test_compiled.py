import subprocess
import sys

HEAD = "from physcorr.runs.compiled import compiled, inner\n"


def test_a_change_to_a_called_file_is_compiled_again(tmp_path):
    (tmp_path / "caller.py").write_text(f"{HEAD}from callee import value\n@compiled\ndef call(): return value()\n")
    for value in ("1", "22"):
        (tmp_path / "callee.py").write_text(f"{HEAD}@inner\ndef value(): return {value}\n")
        command = [sys.executable, "-c", "import caller; print(caller.call())"]
        assert subprocess.check_output(command, cwd=tmp_path, text=True).strip() == value
