import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import derive
from derive import cache, driver
from derive.emit.stamp import VERSION
from derive.language import load, problem_of

SPEC = {"model": "a*x", "loss": "mse", "params": "a"}


@pytest.fixture
def derived(empty_cache, monkeypatch):
    """The specs that have been derived."""
    specs, checked_source = [], driver.checked_source

    def counted(spec, *rest):
        specs.append(spec)
        return checked_source(spec, *rest)

    monkeypatch.setattr(driver, "checked_source", counted)
    return specs


def slope(**keys):
    return derive.build(SPEC | keys).fit([1, 2], [3, 6]).params.a


def test_a_spec_is_derived_once(derived):
    assert [slope(), slope(model="3*a*x"), slope()] == pytest.approx([3, 1, 3])
    assert len(derived) == 2


def test_other_code_in_the_tool_derives_again(derived, monkeypatch):
    slope()
    monkeypatch.setattr(cache, "tool_digest", lambda: "another")
    slope()
    assert len(derived) == 2


def test_a_refuted_spec_is_refused_every_time(derived):
    for _ in range(2):
        with pytest.raises(derive.CheckError):
            slope(claims={"dE/da": "x"})


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: b"",
        lambda text: text[: len(text) // 2],
        lambda text: text.replace(b" * ", b" + "),
        lambda text: b"\xff" + text,
    ],
)
def test_a_damaged_entry_is_replaced(derived, empty_cache, damage):
    slope()
    [entry] = (empty_cache / "trainers").iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert [slope(), slope()] == pytest.approx([3, 3])
    assert len(derived) == 2


def test_a_cache_that_cannot_be_made_is_passed_over(empty_cache):
    (empty_cache / "trainers").touch()
    assert slope() == pytest.approx(3)


def test_a_full_disk_leaves_nothing_behind(empty_cache, monkeypatch):
    def write_part(path, text, *_, **__):
        path.write_bytes(text[:100].encode())
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_text", write_part)
    assert slope() == pytest.approx(3)
    assert not list((empty_cache / "trainers").iterdir())


def test_the_cache_does_not_grow_without_end(empty_cache, monkeypatch):
    monkeypatch.setattr(cache, "KEPT", 2)
    for name in "pqr":
        slope(name=name)
    assert len(list((empty_cache / "trainers").iterdir())) == 2


def test_the_header_gives_the_version_of_the_package():
    project = Path(__file__).parents[2] / "pyproject.toml"
    assert tomllib.loads(project.read_text("utf-8"))["project"]["version"] == VERSION


def test_a_repeated_train_imports_nothing_heavy(tmp_path):
    (tmp_path / "rows.csv").write_text("t,y\n0,9\n1,4.1\n2,1.9\n3,1\n")
    command = [sys.executable, "-X", "importtime", "-m", "derive", "train", "rows.csv"]
    command += ["--model", "a*exp(-k*t)", "--loss", "mse", "--params", "a,k"]
    first, second = (
        subprocess.run(
            command, cwd=tmp_path, capture_output=True, text=True, check=True
        )
        for _ in range(2)
    )
    assert second.stdout == first.stdout
    imported = {line.rpartition("| ")[2].strip() for line in second.stderr.splitlines()}
    assert "numpy" in imported
    heavy = {"sympy", "jinja2", "pandas", "matplotlib", "scipy.stats", "scipy.optimize"}
    assert imported & heavy == set()


def test_an_outline_says_what_its_problem_does():
    spec = load("dose_response")
    problem, outline = problem_of(spec), cache.cached_problem(spec)

    def facts(each):
        return each.identifier, each.value, each.symbol.axes, each.symbol.low

    for group in ("variables", "inputs"):
        found, true = (list(map(facts, getattr(p, group))) for p in (outline, problem))
        assert found == true
    assert outline.error == problem.error
