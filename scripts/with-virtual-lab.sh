#!/bin/bash
# Runs a command with the rights that virtual boards need. Usage: with-virtual-lab.sh COMMAND...
set -eu

.venv/bin/python -m hilbench.virtual

has_realtime_limits() {
    local priority locked_kib
    priority=$(ulimit -Hr) locked_kib=$(ulimit -Hl)
    [[ $priority = unlimited || $priority -ge 99 ]] && [[ $locked_kib = unlimited || $locked_kib -ge 524288 ]]
}

if [ "$(id -u)" != 0 ] && ! has_realtime_limits; then
    echo "cyclictest needs SCHED_FIFO and locked memory. Using sudo to raise those two limits for this run alone."
    sudo prlimit --pid $$ --rtprio=99 --memlock=unlimited ||
        echo "The limits stay as they were, so the tests that need SCHED_FIFO will not pass." \
            "In a container, start it with --ulimit rtprio=99 --ulimit memlock=-1, or run as root." >&2
fi

PATH=$PWD/.venv/bin:$PATH exec "$@"
