"""Solvers, which propose points. `attempts` lists which run, and in what order."""
