"""A listener that keeps what it is told."""

from hilbench.experiment.listener import Listener


class Watcher(Listener):
    """`after` holds what to do once a window has arrived, by its number."""

    def __init__(self):
        self.after = {}

    def advanced(self, record, count, seconds_left):
        self.after.get(len(record.windows), lambda: None)()

    def recorded(self, record, output):
        self.record, self.output, self.trace = record, output.files(), output.trace

    @property
    def maxima_seen(self):
        return [window.max for window in self.record.windows]
