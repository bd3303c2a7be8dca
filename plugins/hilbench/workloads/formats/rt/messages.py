"""What the programs say when they cannot measure, with the cause and the remedy."""

import re

# The most telling first: several of these are followed by the usage text.
_CAUSES = (
    (
        r"Unable to change scheduling policy|RLIMIT_RTPRIO|[Ff]ailed to set RT policy|Unable to set RT",
        "{tool} was refused the right to use SCHED_FIFO. An ordinary user needs sudo or an rtprio limit "
        "(`USER - rtprio 99` in /etc/security/limits.conf, then a new login). Even root needs "
        "CAP_SYS_NICE in a container, and a real-time share under RT group scheduling. `hilbench doctor` "
        "tells which is missing",
    ),
    (
        r"cpu argument \S{1,40} (?:is )?out of range|CPU #\d+ not found|numa_parse_cpustring"
        r"|failed to set pid \d+'s affinity|Could not set CPU affinity|No allowable cpus",
        "{tool} was given a CPU that does not exist or that it may not use ({line}); choose another CPU",
    ),
    (
        r"^ftok: ",
        "svsematest could not find its own file ({line}) and measured nothing; start it by its full path",
    ),
    (
        r"Trace threshold .{0,40} triggered",
        "oslat stopped at its -T threshold and printed no summary ({line}); run it without -T",
    ),
    (
        r"^mlockall: ",
        "{tool} could not lock its memory ({line}); an ordinary user needs sudo or a higher memlock limit, "
        "and root needs free memory, and CAP_IPC_LOCK in a container",
    ),
    (
        r"(?:unrecognized|invalid|ambiguous) option|option requires an argument",
        "{tool} was given an option that this version does not know ({line}), and measured nothing",
    ),
    (
        r"^Usage:",
        "{tool} printed its usage text and measured nothing; check its options, and see its stderr",
    ),
)
MESSAGE = re.compile("|".join(pattern for pattern, _ in _CAUSES))


def diagnose(tool: str, text: str) -> str | None:
    lines = [line.strip() for line in text.splitlines() if MESSAGE.search(line.strip())]
    for pattern, cause in _CAUSES:
        for line in lines:
            if re.search(pattern, line):
                return cause.format(tool=tool, line=line[:160])
    return None
