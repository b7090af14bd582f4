"""Minimisers of an `Objective`, one algorithm a file."""
