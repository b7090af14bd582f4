"""Limits on a spec, set well above real use.

They are sizes and not timers, so that every machine gives the same verdict.
"""

SPEC_BYTES = 200_000
FORMULA_LENGTH = 10_000
DEPTH = 60  # of a formula, with its named steps written out
OPERATIONS = 5_000  # likewise
LOOKAHEAD = 400  # tokens, in which the parser seeks the end of a term or a bracket
READING = 10_000  # operations, over all the readings of a spec that are tried
NAMES = 500
NAME_LENGTH = 40
DIGITS = 50
EXPONENT = 1_000  # of a power
NUMBER_BITS = 8_192  # of an exact numerator or denominator
AXES = 2
AXIS_SIZE = 100_000
