import pytest

from derive.language import load, problem_of
from derive.language.syntax import Formula


@pytest.fixture(scope="session")
def read():
    """Read a formula in the parameters z and p, the data y and a count n >= 0."""
    problem = problem_of(
        load(model="z + p", loss="yhat*y*n", params="z,p", data={"n": {"min": 0}})
    )
    return lambda text: problem.read(Formula("test", text)).expr
