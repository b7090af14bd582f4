"""The options that several commands share."""

from typing import Annotated

import typer

Model = Annotated[
    str | None, typer.Option(help='The prediction, such as "a*exp(-k*t) + c".')
]
Loss = Annotated[
    str | None, typer.Option(help="One row's error, or a name such as mse.")
]
Params = Annotated[
    str | None, typer.Option(help="The parameters: a,k,c or w[features],b.")
]
Given = Annotated[
    str | None, typer.Option(help="The shapes of the data, such as A[n,n],x[n].")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
