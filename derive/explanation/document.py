"""A document of headings, sentences and equations, as text, Markdown or LaTeX."""

import re
import textwrap
from collections.abc import Callable
from dataclasses import dataclass

from derive.errors import printable
from derive.notation.latex import greek

_WIDTH = 88
_PREAMBLE = r"""\documentclass[11pt]{article}
\usepackage[margin=2.2cm]{geometry}
\usepackage{amsmath, graphicx}
\setlength{\parindent}{0pt}
\setlength{\parskip}{0.5em}
\raggedright
% Shrinks an equation that is wider than the page.
\newcommand{\fit}[1]{\sbox0{$\displaystyle #1$}%
  \ifdim\wd0>\linewidth\resizebox{\linewidth}{!}{\usebox0}\else\usebox0\fi}
"""
_ESCAPES = {
    **{character: f"\\{character}" for character in "#$%&_{}"},
    "\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}",
    "<": "$<$", ">": "$>$", "|": "$|$",
}  # fmt: skip
_ACCENTED = "àáâäçèéêëìíîïñòóôöùúûüßåøæÀÁÂÄÇÈÉÊËÍÑÓÖÚÜÅØÆ–—‘’“”"


@dataclass(frozen=True)
class Maths:
    """A formula as text, and as one or more lines of LaTeX."""

    text: str
    latex: tuple[str, ...]


@dataclass(frozen=True)
class Heading:
    title: str


@dataclass(frozen=True)
class Sentence:
    parts: tuple[str | Maths, ...]

    def joined(self, prose: Callable[[str], str], *, typeset: bool = True) -> str:
        def maths(part: Maths) -> str:
            return f"${''.join(part.latex)}$" if typeset else part.text

        return "".join(prose(p) if isinstance(p, str) else maths(p) for p in self.parts)


@dataclass(frozen=True)
class Equation:
    """A left side, and each thing that it is in turn, after "=", "≈" or "←"."""

    left: Maths
    sides: tuple[tuple[str, Maths], ...]

    def text(self) -> str:
        pieces = [f" {sign} {side.text}" for sign, side in self.sides]
        gap = "" if self._is_short else "\n    " + " " * len(self.left.text)
        return f"    {self.left.text}{gap.join(pieces)}"

    def rows(self) -> list[str]:
        signs = {"≈": r"\approx", "←": r"\leftarrow"}
        pieces = [
            f"{signs.get(sign, sign)} " + r" \\ &\qquad ".join(side.latex)
            for sign, side in self.sides
        ]
        first, *others = [" ".join(pieces)] if self._is_short else pieces
        return [f"{''.join(self.left.latex)} &{first}", *(f"&{o}" for o in others)]

    @property
    def _is_short(self) -> bool:
        return sum(len(side.text) + 3 for _, side in self.sides) < _WIDTH - 28


Block = Heading | Sentence | Equation


@dataclass(frozen=True, repr=False)
class Explanation:
    """A derivation that a reader can follow. A notebook shows it as maths."""

    title: str
    blocks: tuple[Block, ...]

    def text(self) -> str:
        return self._written(
            f"{printable(self.title)}\n{'=' * len(self.title)}",
            lambda title: f"{title}\n{'-' * len(title)}",
            lambda s: textwrap.fill(s.joined(printable, typeset=False), _WIDTH),
            lambda equations: "\n".join(each.text() for each in equations),
        )

    def markdown(self) -> str:
        return self._written(
            f"# {_in_markdown(self.title)}",
            lambda title: f"## {title}",
            lambda sentence: sentence.joined(_in_markdown),
            lambda equations: f"$$\n{_aligned(equations)}\n$$",
        )

    def latex(self) -> str:
        """Return a whole document, for pdflatex."""
        body = self._written(
            rf"{{\LARGE\bfseries {_in_latex(self.title)}\par}}",
            lambda title: rf"\subsection*{{{title}}}",
            lambda sentence: sentence.joined(_in_latex),
            lambda equations: "\n".join(
                f"\\[\\fit{{{_aligned(equations[i : i + 5])}}}\\]"
                for i in range(0, len(equations), 5)  # So that a page can end between.
            ),
        ).replace("\n\n\\[", "\n\\[")
        body = re.sub(f"[^\\x00-\\x7f{_ACCENTED}]", lambda m: _for_tex(m[0]), body)
        return f"{_PREAMBLE}\\begin{{document}}\n{body}\\end{{document}}\n"

    def __repr__(self) -> str:
        return self.text()

    def _repr_markdown_(self) -> str:
        return self.markdown()

    def _written(
        self,
        title: str,
        heading: Callable[[str], str],
        sentence: Callable[[Sentence], str],
        equations: Callable[[list[Equation]], str],
    ) -> str:
        pieces: list[str] = [title]
        run: list[Equation] = []
        for block in (*self.blocks, None):
            if isinstance(block, Equation):
                run.append(block)
                continue
            pieces, run = pieces + ([equations(run)] if run else []), []
            if block:
                pieces.append(
                    heading(block.title)
                    if isinstance(block, Heading)
                    else sentence(block)
                )
        return "\n\n".join(pieces) + "\n"


def _aligned(equations: list[Equation]) -> str:
    rows = " \\\\[0.6ex]\n".join(row for each in equations for row in each.rows())
    return f"\\begin{{aligned}}\n{rows}\n\\end{{aligned}}"


def _in_markdown(words: str) -> str:
    escaped = re.sub(r"([\\`*_\[\]#$|~!])", r"\\\1", printable(words))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _in_latex(words: str) -> str:
    return "".join(_ESCAPES.get(c, c) for c in printable(words))


def _for_tex(character: str) -> str:
    """Stand in for a character that pdflatex has no font for."""
    known = {"ŷ": r"\hat{y}", "·": r"\cdot", "⊙": r"\odot", "²": "{}^2", "−": "-"}
    if symbol := known.get(character) or greek(character):
        return rf"\ensuremath{{{symbol}}}"
    return rf"\mbox{{\scriptsize[U+{ord(character):04X}]}}"
