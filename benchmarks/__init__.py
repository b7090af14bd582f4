"""Timings and scores. Run one with `python -m benchmarks.NAME`."""
