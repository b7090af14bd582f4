"""The names and functions that the words of a formula may spell."""

import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from derive.language.reader.spelling import ACCENTS, GREEK, LOWERED

_NAMED = {
    **{letter: word for word, letter in GREEK.items()},
    **{mark: word for word, mark in ACCENTS.items()},
    **dict.fromkeys(f"_{LOWERED}", ""),
}
AS_IN_CODE = {"y_pred": "yhat", "y_true": "y"}  # Where a spec has no such names.


def loose(name: str) -> str:
    """Spell alike the ways to type one name: θ and theta, w_1 and w₁, ŷ and y_hat."""
    return "".join(_NAMED.get(c, c) for c in unicodedata.normalize("NFD", name))


@dataclass(frozen=True)
class Vocabulary:
    """What the words of a formula may be.

    Attributes:
        ranks: The number of axes of each known name.
        aliases: Other words for those names.
        applied: Names that may be followed by what they depend on, as in J(θ).
        unused: Declared names that no formula holds as a word of its own.
        indices: Letters that are subscripts, beyond those of a formula's sums.
        subscripts: Letters that are subscripts too, after an array's underscore.
        books: The spec needs more than the notation of code, so words may be cut.
        closed: The formula is a claim, in which no word is a new data column.
        left: It is the left side of a claim.
    """

    ranks: Mapping[str, int] = field(default_factory=dict)
    functions: Collection[str] = ()
    aliases: Mapping[str, str] = field(default_factory=dict)
    applied: Collection[str] = ()
    unused: Collection[str] = ()
    indices: frozenset[str] = frozenset()
    subscripts: Collection[str] = ()
    books: bool = False
    closed: bool = False
    left: bool = False

    @cached_property
    def _loosely(self) -> dict[str, str]:
        names = {name: name for name in self.ranks}
        return {loose(word): name for word, name in {**self.aliases, **names}.items()}

    def known(self, word: str) -> str:
        """Return the name that a word spells, or ""."""
        is_cut = word != word.strip(f"_{LOWERED}")
        if self.books and loose(word) in GREEK and {"_", LOWERED} & set(word):
            return word * (word in self.ranks)  # p_i is not π.
        word = word if is_cut else word.replace(LOWERED, "")
        if word in self.ranks or is_cut or not self.books:
            return word * (word in self.ranks)
        return self._loosely.get(loose(word), "")

    def function(self, word: str) -> str:
        """Return the function that a word spells, or ""."""
        spellings = (word, GREEK.get(word), word.lower() * (len(word) > 2))
        return next((each for each in spellings if each in self.functions), "") or ""

    def rank(self, word: str) -> int:
        """Count the axes of a name; w_j is a row of W if there is no w."""
        return self.ranks.get(self.known(word) or self.known(word.title()), 0)
