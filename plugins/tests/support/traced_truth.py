"""What traced nodes say of themselves, to hold the trace's figures against."""

import re
from collections import defaultdict
from statistics import median_low


class Truth:
    """From lines of TOPIC NUMBER BEFORE AFTER: what the nodes published, and the times around each call."""

    def __init__(self, output, seconds):
        self.sent = defaultdict(dict)
        for text in output.values():
            for topic, *numbers in re.findall(rb"(/\w+) (\d+) (\d{19}) (\d{19})$", text, re.MULTILINE):
                number, before, after = map(int, numbers)
                self.sent[topic.decode()].setdefault(number, (before, after))
        self.start = int(output["trace-window stdout"].split()[0])
        self.end = self.start + seconds * 10**9

    def _cohorts(self, topic):
        """A message whose publishing spans an end of the window may lie on either side."""
        for at_start in (0, 1):
            for at_end in (0, 1):
                sent = self.sent[topic].items()
                yield [n for n, times in sent if self.start <= times[at_start] and times[at_end] < self.end]

    def check(self, result, path, first, last):
        """The counts are exact, and each latency lies within what the nodes' own clocks allow."""
        sent, dropped = (result[f"path[{path}].{name}"].value for name in ("sent", "dropped"))
        began, ended = self.sent[first], self.sent[last]
        cohorts = [each for each in self._cohorts(first) if len(each) == sent]
        assert dropped in [sum(n not in ended for n in each) for each in cohorts]
        arrived = [[n for n in each if n in ended] for each in cohorts]
        arrived = [each for each in arrived if len(each) == result[f"path[{path}].latency.count"].value]
        assert arrived
        for name, statistic in (("min", min), ("p50", median_low), ("max", max)):
            least = min(statistic(ended[n][0] - began[n][1] for n in each) for each in arrived)
            most = max(statistic(ended[n][1] - began[n][0] for n in each) for each in arrived)
            assert least - 1000 <= result[f"path[{path}].latency.{name}"].to("ns") <= most + 1000
