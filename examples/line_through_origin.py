"""The second textbook lesson: a line through the origin, on all rows at once.

    python examples/line_through_origin.py

It writes line_through_origin.gif in the working folder.
"""

import derive
from derive.workbench import plot

x, y = [2, 3, 5], [1, 5, 6]
line = derive.build(model="theta*x", loss="mse", params="theta")
start = {"theta": 4}

print(
    f"J(4) = {line.loss(start, x, y):g}, J'(4) = {line.gradient(start, x, y).theta:g}"
)
print(f"the minimum, 47/38: {line.fit(x, y).params.theta:.6f}")

# The steps are monotone below a rate of 3/76, oscillate above, and diverge from 3/38.
for rate in (0.01, 0.07, 0.1):
    try:
        fit = line.fit(x, y, method="gd", learning_rate=rate, epochs=15, start=start)
    except line.FitError as error:
        print(f"rate {rate}: {error}")
        continue
    steps = ", ".join(f"{params.theta:.4g}" for params in fit.history.params[:4])
    print(f"rate {rate}: {steps}, ...")
    if rate == 0.01:
        plot(fit, x, y, file="line_through_origin.gif", panels=["data", "surface"])
