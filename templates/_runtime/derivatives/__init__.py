"""Passes over blocks of rows, and the objective that the solvers see."""
