"""What a redundant fit determines has the errors that it has with a reference fixed."""

import numpy as np
from pytest import approx

FACTORS = "train --model a[g]+c[h] --params a[g],c[h] data.csv"


def test_two_factors_give_contrasts_statistics_and_bands(command, write):
    rng = np.random.default_rng(0)
    g, h = np.arange(60) % 4, rng.integers(3, size=60)
    write({"g": g, "h": h, "y": g + h + rng.normal(size=60)})
    line = f"{FACTORS} --derive step=c[2]-c[0] --json --save fit.json"
    predict = "predict fit.json data.csv --interval prediction --json"
    free, free_band = command(line).json, command(predict).json
    fixed, fixed_band = command(f"{line} --fixed a[3]=0").json, command(predict).json
    assert free["table"][0]["stderr"] is None
    assert free["table"][-1] == approx(fixed["table"][-1])
    assert free["statistics"] == approx(fixed["statistics"])
    assert free_band["low"] == approx(fixed_band["low"])
    free = command(f"{line} --cluster g").json
    fixed = command(f"{line} --cluster g --fixed c[1]=0").json
    assert free["table"][-1] == approx(fixed["table"][-1])


def test_what_the_data_do_not_determine_has_no_error_and_no_band(command, write):
    rng = np.random.default_rng(0)
    g = np.arange(40) % 4  # No row joins the first two levels with the others.
    write({"g": g, "h": g // 2, "y": rng.normal(size=40)})
    write({"g": [0, 0], "h": [0, 1]}, "new.csv")
    found = command(f"{FACTORS} --derive step=c[1]-c[0] --json --save fit.json").json
    assert found["table"][-1]["stderr"] is None
    assert "no standard error for step" in found["warnings"][0]
    seen, unseen = command(
        "predict fit.json new.csv --interval confidence --json"
    ).json["low"]
    assert seen < 0 and unseen is None


def test_softmax_of_two_classes_is_compared_as_logistic_is(command, write, sample):
    a, b, _, y = sample
    write({"a": a, "b": b, "y": y})
    found = []
    for model in ("softmax", "logistic"):
        command(f"train {model} data.csv --x a --save small.json")
        command(f"train {model} data.csv --save large.json")
        compared = command("compare small.json large.json --json").json
        band = command("predict large.json data.csv --interval confidence --json").json
        low = np.reshape(band["low"], (len(y), -1))[:, -1]
        found.append([compared["p"], compared["delta_aic"], *low])
    assert found[0] == approx(found[1], rel=1e-4)


def test_softmax_with_one_class_fixed_is_logistic(command, write, sample):
    write({"a": sample[0], "b": sample[1], "y": sample[3]})
    found = command("train softmax data.csv --fixed W[0]=0,b[0]=0 --json").json
    expected = command("train logistic data.csv --json").json
    assert found["stderr"]["W"][1] == approx(expected["stderr"]["w"], rel=1e-4)
