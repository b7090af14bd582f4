"""A Derivation → source, and the folder that it is written to."""
