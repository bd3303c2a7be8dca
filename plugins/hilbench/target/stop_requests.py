"""The plugin's and the journal's names for `hilbench.target.signals`."""

from hilbench.target import signals

note = signals.note_stop_request
count = signals.stop_requests
