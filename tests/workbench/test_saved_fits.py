"""`--save` and `predict`."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

from derive import InputError, workbench


@pytest.fixture
def trained(write, sample):
    a, b, z, _ = sample
    write({"a": a, "b": b, "y": z})
    trained = workbench.train("huber", "data.csv", constants={"delta": 0.5})
    trained.save("fit.json")
    return trained


def predicted(result):
    assert result.code == 0, result.err
    return [float(line) for line in result.out.splitlines()[1:]]


def test_predictions_are_exactly_the_fits_whatever_the_order(command, write, trained):
    x = trained.job.dataset.arrays["x"]
    expected = trained.fit.predict(x).tolist()
    assert predicted(command("predict fit.json data.csv")) == expected
    write({"extra": range(60), " B": x[:, 1], "A": x[:, 0]}, "new.csv")
    assert predicted(command("predict fit.json new.csv")) == expected
    write({"p": x[:, 1], "q": x[:, 0]}, "new.csv")
    assert "stands for a, b" in command("predict fit.json new.csv").err
    assert predicted(command("predict fit.json new.csv --x q,p")) == expected


def test_predictions_are_exact_on_a_large_file_too(command, write):
    columns = dict(
        zip("abcdy", np.random.default_rng(1).normal(size=(5, 9001)), strict=True)
    )
    write(columns)
    trained = workbench.train("linear", "data.csv")
    trained.save("fit.json")
    write({name: columns[name] for name in "dbca"}, "new.csv")
    expected = trained.job.predict(trained.fit.params).tolist()
    assert predicted(command("predict fit.json new.csv")) == expected


def test_fit_needs_no_spec_file_and_keeps_its_constants(command, write):
    spec = "model = 'a*x^lambda'\nloss = 'mse'\nparameters.a.max = inf\n"
    Path("power.toml").write_text(spec + "constants.lambda = 1.0")
    write({"x": [1, 2, 3], "y": [2, 8, 18]})
    command("train power.toml data.csv --constant lambda=2 --save fit.json")
    os.remove("power.toml")
    json.loads(Path("fit.json").read_text(), parse_constant=pytest.fail)
    assert predicted(command("predict fit.json data.csv")) == pytest.approx([2, 8, 18])


def test_without_a_header_places_count_only_in_the_same_layout(command, write, sample):
    a, b, z, k = sample
    write({"z": z, "a": a, "b": b}, header=False)
    command("train linear data.csv --y 0 --save fit.json")
    expected = predicted(command("predict fit.json data.csv"))
    write({"a": a, "b": b}, "new.csv", header=False)
    assert predicted(command("predict fit.json new.csv")) == expected
    write({"k": k, "z": z, "a": a, "b": b}, "new.csv", header=False)
    assert command("predict fit.json new.csv").code == 2


def test_rows_stay_in_line_when_one_lacks_an_input(command, write, trained):
    write({"a": [1, "", 3], "b": [1, 2, 3]}, "new.csv")
    assert "line 3, column a" in command("predict fit.json new.csv").err
    result = command("predict fit.json new.csv --drop-missing --json")
    first, last = trained.fit.predict([[1, 1], [3, 3]])
    assert result.json["yhat"] == pytest.approx([first, None, last])
    assert "Left out 1 row" in result.err


def test_prediction_outside_the_domain_is_pointed_out(command, write):
    write({"x": [1, 4, 9], "y": [1, 2, 3]})
    command('train --model "a*sqrt(x)" --loss mse --params a data.csv --save fit.json')
    write({"x": [4, -1]}, "new.csv")
    result = command("predict fit.json new.csv --json")
    assert result.json["yhat"][1] is None and "new.csv, line 3" in result.err


@pytest.mark.parametrize(
    "line",
    [
        "train huber data.csv --save data.csv",
        "train huber data.csv --save link.json",
        "train huber data.csv --plot link.png",
        "train spec.toml data.csv --save ./spec.toml",
        "train huber data.csv --save out.png --plot out.png",
        "predict fit.json data.csv --out data.csv",
        "predict fit.json data.csv --out fit.json",
    ],
)
def test_inputs_are_never_written_over(command, trained, line):
    Path("spec.toml").write_text("model = 'c'\nloss = 'mse'\nparameters.c = {}")
    os.link("data.csv", "link.json")
    os.symlink("data.csv", "link.png")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = command(line)
    assert result.code == 2 and "would replace" in result.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_failed_write_leaves_the_earlier_fit(trained, monkeypatch):
    def fill_the_disk(*_):
        raise OSError(28, "No space left on device")

    before = Path("fit.json").read_bytes()
    monkeypatch.setattr(Path, "replace", fill_the_disk)
    with pytest.raises(InputError, match="No space"):
        trained.save("fit.json")
    assert Path("fit.json").read_bytes() == before
    assert sorted(os.listdir()) == ["data.csv", "fit.json"]


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"version": 3}, "version 3"),
        ({"format": None}, "not a fit"),
        ({"spec": "huber"}, "damaged"),
        ({"columns": {"x": "a"}}, "damaged"),
        ({"columns": {}}, "damaged"),
        ({"classes": {"y": {"labels": []}}}, "damaged"),
        ({"params": {"w": [1, 2]}}, "damaged: 'params'"),
        ({"params": {"w": [1, np.nan], "b": 0}}, "damaged: 'params'"),
        ({"constants": {"delta": "x"}}, "finite number"),
    ],
)
def test_foreign_or_damaged_fit_is_refused(command, trained, change, said):
    path = Path("fit.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    result = command("predict fit.json data.csv")
    assert result.code == 2 and said in result.err


@pytest.mark.parametrize(
    "line", ["train linear data.csv --save", "predict fit.json data.csv --out"]
)
def test_output_replaces_only_earlier_output(command, trained, line):
    Path("other.csv").write_text("a,b\n1,2\n")
    assert command(f"{line} other.csv").code == 2
    assert Path("other.csv").read_text() == "a,b\n1,2\n"
    assert command(f"{line} new.xlsx").code == 2 and not Path("new.xlsx").exists()
    for name in ("new.txt", "new.txt", "new.json", "new.json"):
        assert command(f"{line} {name}").code == 0
    assert json.loads(Path("new.json").read_text())


def test_a_fit_saved_in_version_1_opens(write):
    """The file stands for what users have stored, so it is never written again."""
    write({"sleep": [0.3, 0.9], "study": [0.4, 0.5]})
    saved = Path(__file__).parents[1] / "cases" / "saved_fit_v1.json"
    found = workbench.predict(saved, "data.csv")
    z = np.array([[0.4, 0.3], [0.5, 0.9]]) @ [19.1585106, 17.3787749] - 18.0528861
    assert found.yhat == pytest.approx(1 / (1 + np.exp(-z)), rel=1e-6)
    assert list(found.labels) == ["fail", "pass"]
