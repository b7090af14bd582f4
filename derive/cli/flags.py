"""The flags of `train`, `predict` and `compare`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Option


class Methods(StrEnum):
    auto = "auto"
    newton = "newton"
    lbfgs = "lbfgs"
    gd = "gd"
    sgd = "sgd"
    adam = "adam"


class Intervals(StrEnum):
    wald = "wald"
    profile = "profile"


class Bands(StrEnum):
    confidence = "confidence"
    prediction = "prediction"


class DrawnBands(StrEnum):
    confidence = "confidence"
    prediction = "prediction"
    none = "none"


class Scales(StrEnum):
    linear = "linear"
    log = "log"


def _flag(metavar: str, text: str, *names: str, **more: Any) -> Any:
    return Option(*names, metavar=metavar, help=text, show_default=False, **more)


Text = str | None
Texts = list[str] | None
Whole = int | None
Real = float | None

Likelihood = Annotated[
    bool | None, _flag("", "Whether the loss is a negative log-likelihood.")
]

# Which columns play which part.
Y = Annotated[Texts, _flag("COLUMN", "The target.", "--y")]
X = Annotated[Texts, _flag("A,B,...", "The columns of x, or of the only input.", "--x")]
Column = Annotated[Texts, _flag("NAME=COLUMN", "The column(s) for a name: t=Time.")]
Ignore = Annotated[Texts, _flag("A,B,...", "Columns to leave out.")]
Weights = Annotated[
    Text,
    _flag(
        "COLUMN",
        "The rows' weights, or a formula: 1/y^2.",
        "--weights",
        "--sample-weight",
    ),
]
Sigma = Annotated[
    Text, _flag("COLUMN", "Known standard deviations of y, or a formula: 0.05*y.")
]
Cluster = Annotated[Text, _flag("COLUMN", "Labels of rows whose errors go together.")]
Exposure = Annotated[Text, _flag("COLUMN", "What multiplies the model: time at risk.")]
Labels = Annotated[Texts, _flag("LABEL=N,...", "The target's codes: no=0,yes=1.")]
Categorical = Annotated[
    Texts, _flag("A,B,...", "Features whose numbers are categories, not quantities.")
]
Reference = Annotated[
    Texts, _flag("COLUMN=LABEL", "The category that the others are measured against.")
]
By = Annotated[Texts, _flag("A,B,...", "Fit each group of rows separately.")]
DropMissing = Annotated[
    bool, Option("--drop-missing", help="Leave out rows that lack a needed value.")
]

# What is reported.
Robust = Annotated[
    bool, Option("--robust", help="Standard errors that allow uneven scatter.")
]
Level = Annotated[
    float | None, _flag("N", "The coverage of intervals; 0.95 by default.")
]
Interval = Annotated[
    Intervals | None, Option(help="wald by default; a profile follows the loss itself.")
]
BandKind = Annotated[
    Bands | None, Option(help="Add low and high: for the curve, or for a new row.")
]
Derive = Annotated[
    Texts,
    _flag("NAME=FORMULA", "A quantity to report: 'half_life = log(2)/k'.", "--derive"),
]
Test = Annotated[Text, _flag("FILE", "Held-out rows to score.")]

# What is written.
Save = Annotated[Path | None, _flag("FILE", "Write the fit for predict and compare.")]
Plot = Annotated[Path | None, _flag("FILE", "Draw to .png, .svg or .pdf; .gif moves.")]
Panels = Annotated[
    Text, _flag("A,B,...", "Of data, residuals, loss, surface, calibration and roc.")
]
Over = Annotated[Text, _flag("P,Q", "The parameter(s) under the surface: w[age],b.")]
Title = Annotated[Text, _flag("TEXT", "Of the picture, in place of the formula.")]
Label = Annotated[Text, _flag("TEXT", "Of that axis, in place of the column's name.")]
Scale = Annotated[Scales | None, Option(help="Of that axis.", show_default="to suit")]
Band = Annotated[
    DrawnBands | None, Option(help="Around the curve.", show_default="confidence")
]
Out = Annotated[Path | None, _flag("FILE", "Write here, not to standard output.")]
ReportEvery = Annotated[Whole, _flag("N", "Report every Nth epoch.", min=1)]

# The options of a trainer's `fit`.
Method = Annotated[Methods | None, Option(help="The solver.", show_default="auto")]
Start = Annotated[Texts, _flag("NAME=N,...", "Starting values: a=1,k=0.5 or w=1,2.")]
Bounds = Annotated[Texts, _flag("NAME=LOW:HIGH", "Limits: k=0:10,c=0:")]
Fixed = Annotated[Texts, _flag("NAME[=N]", "Hold a parameter at N, or at its start.")]
Constant = Annotated[Texts, _flag("NAME=N", "Set a constant of the spec: q=0.9.")]
L1 = Annotated[Real, _flag("N", "The lasso penalty on the features' weights.")]
L2 = Annotated[Real, _flag("N", "The ridge penalty on the features' weights.")]
Stderr = Annotated[bool | None, _flag("", "Standard errors; on by default.")]
Seed = Annotated[Whole, _flag("N", "For shuffling and random starts.")]
Tolerance = Annotated[Real, _flag("N", "The share of the loss that may be left.")]
MaxIterations = Annotated[Whole, _flag("N", "For auto, newton and lbfgs.")]
LearningRate = Annotated[Real, _flag("N", "For gd, sgd and adam.")]
Epochs = Annotated[Whole, _flag("N", "For gd, sgd and adam.")]
Momentum = Annotated[Real, _flag("N", "For gd, sgd and adam.")]
BatchSize = Annotated[Whole, _flag("N", "For sgd and adam.")]
Shuffle = Annotated[bool | None, _flag("", "Shuffle each epoch; on by default.")]

# How the file is read.
Encoding = Annotated[str, _flag("NAME", "Of text that is not UTF-8: cp949, cp1252.")]
Delimiter = Annotated[Text, _flag("CHAR", "The separator; also tab or space.")]
Decimal = Annotated[Text, _flag("MARK", "The decimal mark: . or ,")]
Header = Annotated[bool | None, _flag("", "Whether the first row holds names.")]
Skip = Annotated[Whole, _flag("N", "The number of lines above the table.")]
Footer = Annotated[Whole, _flag("N", "The number of last rows that are not data.")]
Sheet = Annotated[Text, _flag("NAME", "The sheet of a workbook.")]
Missing = Annotated[Texts, _flag("TEXT", "Another spelling of a missing value.")]
Stream = Annotated[
    bool | None, _flag("", "Read Parquet anew in each pass; on if memory is short.")
]
