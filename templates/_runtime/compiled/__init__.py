"""What the loops of a Numba trainer run on. No NumPy trainer imports this."""
