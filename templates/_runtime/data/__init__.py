"""The data: its checks, its labels, and its rows in blocks."""
