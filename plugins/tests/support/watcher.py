"""An observer for long measurements."""

from hilbench.experiment.observer import Observer


class Watcher(Observer):
    """`after` holds what to do once a window has arrived, by its number."""

    def __init__(self, board, after=None):
        board.observer, self.after = self, after or {}

    def advanced(self, record, count, seconds_left):
        self.after.get(len(record.windows), lambda: None)()

    def recorded(self, record, raw_output):
        self.record, self.output = record, raw_output

    @property
    def maxima_seen(self):
        return [window.max for window in self.record.windows]
