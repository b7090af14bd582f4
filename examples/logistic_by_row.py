"""The first textbook lesson: logistic regression, updated after every row.

    python examples/logistic_by_row.py

It writes logistic_by_row.png in the working folder.
"""

from pathlib import Path

import numpy as np

import derive
from derive.workbench import Choices, train

DATA = Path(__file__).parent / "data" / "exam.csv"

# The spec holds the textbook formulas as claims: dE/dw = -(y - yhat)*x, and so on.
for claim in derive.verify("logistic").claims:
    print(f"{claim.verdict}: {claim.claim}")

# They hold for a linear model too, but only with half the squared error.
slip = derive.verify(
    model="w @ x + b", loss="(y - yhat)^2", params="w,b", claim="dE/db = -(y - yhat)"
)
print(f"{slip.claims[0].verdict} without the half: {slip.claims[0].detail}\n")

trained = train(
    "logistic",
    DATA,
    Choices({"y": "result"}),
    method="sgd",
    learning_rate=0.01,
    epochs=100,
    shuffle=False,
    start={"w": np.random.RandomState(44).normal(scale=2**-0.5, size=2), "b": 0},
)

history = trained.fit.history
for epoch in range(0, 100, 10):
    accuracy = trained.job.scores(history.params[epoch])["accuracy"]
    print(
        f"epoch {epoch + 1:>2}: loss {history.loss[epoch]:.4f}, accuracy {accuracy:.2f}"
    )
print(f"\n{trained}")
trained.plot("logistic_by_row.png")
