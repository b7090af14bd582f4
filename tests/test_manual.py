"""The manual's examples run, in order, and print what their pages show.

- A block whose first line is `# name.toml` or `# name.py` is written to that file.
- A block whose first line is `# from FILE` is an excerpt of that file.
- Any other `python` block is run. A `text` block right below it shows its output.
- In a `console` block, `$ derive-gd`, `$ python`, `$ cat` or `$ head` is followed by an
  excerpt of its output, where `...` stands for what is left out.
"""

import math
import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import joblib
import pytest
from threadpoolctl import threadpool_limits

from derive.cli import main

ROOT = Path(__file__).parents[1]
TASKS = sorted((ROOT / "docs" / "tasks").glob("*.md"))
PAGES = [ROOT / "README.md", *TASKS, ROOT / "docs" / "integrations.md"]
ALL_PAGES = [
    *ROOT.glob("*.md"),
    *ROOT.glob("docs/**/*.md"),
    *ROOT.glob("examples/*.md"),
]

BLOCK = re.compile(r"^```(\w+)\n(.*?)^```\n(?:\s*```text\n(.*?)^```\n)?", re.M | re.S)
FILE = re.compile(r"# (from )?([\w./-]+\.(?:toml|py|csv))\n")
NUMBER = r"(\d+\.\d+(?:e[+-]?\d+)?)"


def same_line(shown, printed):
    """Compare up to spacing, and to the last digits, which differ between machines."""
    parts = re.split(NUMBER, " ".join(shown.split()))
    words = [re.escape(part).replace(r"\.\.\.", ".*?") for part in parts[::2]]
    found = re.fullmatch(NUMBER.join(words), " ".join(printed.split()))
    return bool(found) and all(
        math.isclose(float(a), float(b), rel_tol=1e-4)
        for a, b in zip(parts[1::2], found.groups(), strict=True)
    )


def assert_excerpt(shown, printed):
    rest = iter(printed.splitlines())
    for line in shown.splitlines():
        if line.strip() not in ("", "..."):
            found = any(same_line(line, other) for other in rest)
            assert found, f"the page shows\n{line}\nbut the output is\n{printed}"


@pytest.fixture
def run_command(monkeypatch, capsys):
    """Run one line of a console block in this process; return its status and output."""

    def run(line):
        program, *arguments = shlex.split(line, comments=True)
        if program in ("cat", "head"):
            return 0, Path(arguments[-1]).read_text("utf-8")
        status = 0
        if program == "python":
            runpy.run_path(*arguments, run_name="__main__")
        else:
            assert program == "derive-gd"
            monkeypatch.setattr(sys, "argv", [program, *arguments])
            with pytest.raises(SystemExit) as stopped:
                main()
            status = stopped.value.code
        return status, "".join(capsys.readouterr())

    return run


@pytest.fixture
def folder(page, tmp_path, monkeypatch):
    """Enter a copy of `examples/` for a task, or else the folder that holds it."""
    examples = shutil.copytree(ROOT / "examples", tmp_path / "examples")
    folder = examples if page in TASKS else tmp_path
    monkeypatch.chdir(folder)
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")  # so that it is put back
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # LightGBM counts its threads so
    before = set(sys.modules)
    with joblib.parallel_config("sequential"), threadpool_limits(1):
        yield folder
    for name in set(sys.modules) - before:  # Another page may write the same names.
        if str(tmp_path) in str(vars(sys.modules[name]).get("__file__")):
            del sys.modules[name]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_page_runs_and_prints_what_it_shows(page, folder, run_command, capsys):
    names = {"__name__": "__main__"}
    for language, block, output in BLOCK.findall(page.read_text("utf-8")):
        if named := FILE.match(block):
            path, text = folder / named[2], block[named.end() :]
            if named[1]:
                assert_excerpt(text, path.read_text("utf-8"))
            else:
                path.write_text(text, "utf-8")
        elif language == "python":
            exec(compile(block, page.name, "exec"), names)
            assert_excerpt(output, capsys.readouterr().out)
        elif language == "console":
            joined = block.replace("\\\n", " ")
            for command in re.split(r"^\$ ", joined, flags=re.M)[1:]:
                line, _, shown = command.partition("\n")
                status, printed = run_command(line)
                # A command may fail where the page shows that it does.
                admitted = re.search("refuted|wrong|error:|fail", shown, re.I)
                assert status == 0 or (admitted and status < 3), printed
                assert_excerpt(shown, printed)


def test_an_excerpt_must_be_true_and_in_order():
    printed = "a  1.50001\nb 2.5 of 3\n"
    assert_excerpt("a 1.5\n...\nb ... 3", printed)
    for shown in ("a 1.6", "b 2.5 of 4", "b 2.5", "b ...\na ..."):
        with pytest.raises(AssertionError):
            assert_excerpt(shown, printed)


def anchors(page):
    prose = BLOCK.sub("", page.read_text("utf-8"))
    headings = re.findall(r"^#+ (.+)", prose, flags=re.M)
    return {re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings}


def links(page):
    """Yield the file and the anchor of each link within the repository."""
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text("utf-8")))
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        yield (page.parent / path if path else page).resolve(), anchor


def test_every_link_leads_somewhere():
    dead = [
        (page.name, target.name, anchor)
        for page in ALL_PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert dead == []


def test_the_readme_leads_to_every_page():
    linked = {target for target, _ in links(ROOT / "README.md")}
    assert {page.resolve() for page in ROOT.glob("docs/**/*.md")} <= linked
