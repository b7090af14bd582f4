import sys
import threading

from derive.cli import progress


class Screen:
    def __init__(self, terminal):
        self.text, self.isatty, self.drawn = "", lambda: terminal, threading.Event()

    def write(self, text):
        self.text += text

    def flush(self):
        self.drawn.set()


def test_bar_shows_on_a_terminal_and_is_wiped(monkeypatch):
    monkeypatch.setattr(progress, "PATIENCE", 0)
    monkeypatch.setattr(sys, "stderr", screen := Screen(terminal=True))
    bar = progress.Bar("fitting")
    bar.share = 0.5
    with bar:
        assert screen.drawn.wait(60)
    assert f"[{'#' * 12:<24}]" in screen.text and "fitting" in screen.text
    assert screen.text.split("\r")[-2].isspace()


def test_bar_stays_out_of_a_file(monkeypatch):
    monkeypatch.setattr(progress, "PATIENCE", 0)
    monkeypatch.setattr(sys, "stderr", screen := Screen(terminal=False))
    with progress.Bar("fitting"):
        screen.drawn.wait(0.2)
    assert screen.text == ""
