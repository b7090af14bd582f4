import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import derive
from derive import driver
from derive.emit.stamp import stamped

ROOT = Path(__file__).parents[1]
SPEC = 'model = "a*x + b"\nloss = "mse"\n[parameters]\na = {}\nb = {}\n'
DECAY = {"name": "decay", "model": "a*exp(-k*t)", "loss": "mse", "params": "a,k"}


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.toml").write_text(SPEC)


def files(folder="generated"):
    paths = (path for path in Path(folder).rglob("*") if path.suffix != ".pyc")
    return {p.relative_to(folder): p.read_bytes() for p in paths if p.is_file()}


def python(*arguments, **environment):
    command, env = [sys.executable, *arguments], os.environ | environment
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_committed_trainers_are_up_to_date():
    assert derive.generate(out=ROOT / "generated", check=True).changed == ()


def test_output_does_not_depend_on_the_hash_seed():
    for seed in "12":
        specs = "mlp", "dose_response", "quantile"
        settings = {"PYTHONHASHSEED": seed, "DERIVE_GD_CACHE": f"cache{seed}"}
        python("-m", "derive", "generate", *specs, "--out", seed, **settings)
    assert files("1") == files("2")


def test_a_renamed_copy_trains_with_numpy_alone():
    shutil.copytree(ROOT / "generated", "shipped")
    script = """
import sys

class OnlyNumPy:
    def find_spec(self, name, *_):
        if name.split(".")[0] not in (*sys.stdlib_module_names, "numpy", "shipped"):
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, OnlyNumPy())
from shipped import softmax
x = [0, 1, 2, 3, 4, 5]
fit = softmax.fit(x, list("aabbcc"), l2=0.001)
print(*fit.predict(x).argmax(1))
"""
    assert python("-c", script) == "0 0 1 1 2 2\n"


def test_odd_names_and_text_stay_clean_python():
    text = '"""\nimport os # \\ \u2028 \' ŷ'
    model = "np*lambda + 가중치*exp(-l*weight^2) + series*log(cosh(times - I))"
    names = "np,lambda,가중치,l,series,I"
    derive.generate(name="odd", model=model, loss="mae", params=names, description=text)
    script = f"from generated import odd; print(odd.SPEC['description'] == {text!a})"
    assert python("-c", script) == "True\n"
    python("-m", "ruff", "check", "--isolated", "generated/odd.py")
    python("-m", "ruff", "format", "--isolated", "--check", "generated")


def test_a_module_of_each_target_passes_strict_mypy():
    pytest.importorskip("mypy")
    pytest.importorskip("numba")
    for target in ("numpy", "numba"):
        keys = {"name": f"on_{target}", "model": "a*exp(k*where(t > 0, t, u))"}
        derive.generate(**DECAY | keys, target=target)
    python("-m", "mypy", "--strict", "generated")


def test_a_refuted_claim_writes_nothing():
    with pytest.raises(derive.CheckError, match="dE/db = y - yhat"):
        derive.generate(
            "line",
            {
                **DECAY,
                "model": "a*t + k + b",
                "params": "a,k,b",
                "claims": {"dE/db": "y - yhat"},
            },
        )
    assert not Path("generated").exists()


def test_a_failed_check_writes_nothing(monkeypatch, empty_cache):
    emit = driver.source_of
    monkeypatch.setattr(driver, "source_of", lambda *a: emit(*a).replace("- y", "+ y"))
    with pytest.raises(derive.CheckError, match="FAILED"):
        derive.generate("line")
    assert not Path("generated").exists()


def test_an_edited_spec_makes_its_module_stale_and_then_replaces_it():
    derive.generate("mine.toml")
    assert derive.generate("mine.toml", check=True).changed == ()
    before = files()
    Path("mine.toml").write_text(SPEC.replace("mse", "half_mse"))
    assert derive.generate("mine.toml", check=True).changed == (
        Path("generated/mine.py"),
    )
    assert files() == before
    derive.generate("mine.toml")
    assert "half_mse" in Path("generated/mine.py").read_text("utf-8")


@pytest.mark.parametrize(
    ("name", "edit", "cause"),
    [
        ("mine.py", lambda text: text + "# a note\n", "edited by hand"),
        ("mine.py", lambda text: "answer = 42\n", "not generated"),
        ("_runtime/model.py", lambda text: text + "# a note\n", "edited by hand"),
    ],
)
def test_work_by_hand_is_replaced_only_by_force(name, edit, cause):
    derive.generate("mine.toml")
    clean, path = files(), Path("generated", name)
    path.write_text(edit(path.read_text("utf-8")), "utf-8")
    edited = files()
    with pytest.raises(derive.InputError, match=cause):
        derive.generate("mine.toml", "line")
    assert files() == edited
    derive.generate("mine.toml", force=True)
    assert files() == clean


def test_a_module_from_another_spec_is_kept():
    derive.generate("mine.toml", "line")
    derive.generate(**DECAY)
    Path("other").mkdir()
    for name in ("other/mine.toml", "line.toml"):
        Path(name).write_text(SPEC.replace("mse", "half_mse"))
        with pytest.raises(derive.InputError, match="another spec"):
            derive.generate(name)
    with pytest.raises(derive.InputError, match="another spec"):
        derive.generate(**DECAY | {"loss": "half_mse"})


def test_a_new_runtime_brings_every_module_up_to_date():
    derive.generate(**DECAY)
    clean = files()
    for name in ("decay.py", "_runtime/model.py", "_runtime/dropped.py"):
        path = Path("generated", name)
        body = path.read_text("utf-8").partition("\n")[2] if path.exists() else ""
        path.write_text(stamped(body + "# older\n"), "utf-8")
    derive.generate("line")
    assert {
        name: text for name, text in files().items() if name.stem != "line"
    } == clean


def test_the_next_run_removes_what_a_killed_one_left():
    script = """
import os, pathlib, derive
pathlib.Path.replace = lambda *_: os._exit(0)
derive.generate("mine.toml")
"""
    derive.generate("mine.toml", out="clean")
    python("-c", script)
    assert len(list(Path("generated").rglob(".*.tmp"))) > 10
    derive.generate("mine.toml")
    assert files() == files("clean")


def test_a_package_keeps_its_own_init():
    Path("generated").mkdir()
    Path("generated/__init__.py").write_text("VERSION = 1\n")
    derive.generate("line")
    assert Path("generated/__init__.py").read_text() == "VERSION = 1\n"


def test_a_built_trainer_and_its_fit_pickle_and_leave_no_files():
    import pickle

    trainer = derive.build("mine.toml")
    assert os.listdir() == ["mine.toml"]
    Path("both").write_bytes(pickle.dumps((trainer, trainer.fit([0, 1, 2], [1, 3, 5]))))
    script = "import pickle; t, fit = pickle.load(open('both', 'rb')); "
    script += "print(t.predict(fit.params, [10]).round(9), fit.predict([3]).round(9))"
    assert python("-c", script) == "[21.] [7.]\n"


def test_names_that_differ_only_in_case_are_refused():
    derive.generate(**DECAY)
    with pytest.raises(derive.InputError, match="differ only in case"):
        derive.generate(**DECAY | {"name": "Decay"})


def test_a_folder_that_cannot_be_opened_is_an_input_error():
    with pytest.raises(derive.InputError, match="cannot (read|write)"):
        derive.generate("mine.toml", out="x" * 300)


def test_a_stray_entry_in_the_folder_is_left_alone():
    Path("generated/notes.py").mkdir(parents=True)
    assert Path("generated/mine.py") in derive.generate("mine.toml").changed
