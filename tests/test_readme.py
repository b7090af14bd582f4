import re
import subprocess
import sys
from pathlib import Path

import derive

README = (Path(__file__).parents[1] / "README.md").read_text("utf-8")


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", README, re.DOTALL)


def test_the_spec_gives_the_verdicts_the_kernel_and_the_fit_shown(tmp_path):
    (text,), (verdicts,), (kernel, use) = map(blocks, ("toml", "text", "python"))
    spec = tmp_path / "logistic.toml"
    spec.write_text(text, "utf-8")
    assert verdicts in str(derive.verify(spec))
    derive.generate(spec, out=tmp_path / "trainers")
    assert kernel in (tmp_path / "trainers" / "logistic.py").read_text("utf-8")
    shown = subprocess.check_output([sys.executable, "-c", use], cwd=tmp_path)
    assert shown.startswith(b"converged")
