"""The host's half of the board-side supervisor: start, follow and collect."""
