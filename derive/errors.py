"""The errors that derive-gd raises. A message gives what, where and the remedy."""


class DeriveError(Exception):
    """The base of every error of the tool."""


class InputError(DeriveError, ValueError):
    """A spec, a formula, a file or an option is wrong. Commands exit with 2."""


class CheckError(DeriveError):
    """A claim was refuted or a module failed its check. Commands exit with 1."""


def printable(text: str) -> str:
    """Put a user's text on one line, with no codes that a terminal would act on."""
    # Surrogates are the bytes of a file's name in another encoding than the locale's.
    return "".join(
        c if c.isprintable() or "\udc80" <= c <= "\udcff" else " " for c in text
    )
