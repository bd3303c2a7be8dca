"""The checks of a board that not every board can make, which a target may therefore require."""

THROTTLING, OOM_KILL, OOPS = "no throttling", "no OOM kill", "no kernel oops"
WATCHED, RUNNING, PLACED = "whole window watched", "never frozen", "never moved or demoted"
OPTIONAL_CHECKS = (THROTTLING, OOM_KILL, OOPS, WATCHED, RUNNING, PLACED)
TAINTED_BY_OOPS = 1 << 7
"""The bit of /proc/sys/kernel/tainted that breaks `OOPS`."""
