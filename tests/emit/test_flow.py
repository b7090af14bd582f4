import math

import pytest

import derive


def test_an_indicator_times_a_power_inside_a_log_has_a_trainer():
    trainer = derive.build(
        model="(x>=b)*a*b^a/x^(a+1)", loss="-log(yhat)", params="a,b"
    )
    assert trainer.loss({"a": 2, "b": 1}, [2.0]) == pytest.approx(math.log(4))
