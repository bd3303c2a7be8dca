"""Whether the board itself stayed sound through a window: heat, memory, the kernel and its tuning."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence

from hilbench.board import thermal
from hilbench.board.tuning import same
from hilbench.measurement.check_names import OOM_KILL, OOPS, TAINTED_BY_OOPS, THROTTLING
from hilbench.measurement.measurement import Check, Unobserved

Reading = Mapping[str, str]
"""The text of each file that the supervisor read, by path."""


_OOPS = re.compile(
    r"\bOops\b|Internal error:|Unable to handle kernel|kernel BUG at|Kernel panic|BUG: (unable|kernel NULL)"
)
_OOM = re.compile(r"Out of memory|out of memory: Kill|invoked oom-killer")
_THROTTLED = re.compile(r"clock throttled")
_NO_LOG = "the kernel log could not be read, so {} would go unseen; {}"
_WORRYING = re.compile(r"RT throttling activated|\bBUG: |WARNING: (CPU|.*, CPU#\d)|rcu.*detected stall")
_SLOWS_THE_CPU = re.compile("cpufreq|^Processor$")
# As in health.sh. The RDK X5's is devfreq-soc:ddrc-freq, and Rockchip calls its memory controller dmc.
_SLOWS_THE_MEMORY = re.compile("devfreq.*(ddr|dmc)")
_POLICY = re.compile(r"/sys/devices/system/cpu/cpufreq/(policy\d+)/(\w+)")
_STAT = re.compile(r"^(\d+) \((.*)\) \S \d+ \d+ (\d+)(?: \S+){7} (\d+) (\d+)", re.MULTILINE)
_NOTICEABLE_SHARE, _NOTICEABLE_SECONDS = 0.05, 0.1


def checks(
    readings: Sequence[Reading],
    kernel_log: str | None,
    *,
    log_advice: str,
    throttled_by: str | None,
    zone: thermal.CpuZone | None,
    tuned: Mapping[str, str],
) -> list[Check | Unobserved]:
    """`kernel_log` is None where it cannot be read. `throttled_by` is what the supervisor saw in between."""
    first, last, log = readings[0], readings[-1], kernel_log or ""
    oom_kills = _number(last, "oom_kill") - _number(first, "oom_kill")
    new_taints = _number(last, "/proc/sys/kernel/tainted") & ~_number(first, "/proc/sys/kernel/tainted")
    throttling = throttled_by or _throttling(readings, zone) or _line(_THROTTLED, log)
    slowed = "memory" if _SLOWS_THE_MEMORY.search(throttling or "") else "CPU"
    oom = oom_kill(log) or (f"{oom_kills} killed" if oom_kills > 0 else None)
    oops = _line(_OOPS, log) or ("it is newly tainted" if new_taints & TAINTED_BY_OOPS else None)
    has_log = kernel_log is not None
    found = [
        _check(
            THROTTLING,
            throttling,
            f"the {slowed} was throttled during the measurement ({{}}); cool the board",
            evidence=_heat_sensors(readings, zone),
            lack="the board shows no CPU temperature with a limit, cooling device or throttle counter,"
            " so throttling would go unseen",
        ),
        _check(
            OOM_KILL,
            oom,
            "the board ran out of memory during the measurement ({}); use a smaller load",
            evidence="the kernel's count" if "oom_kill" in last else "the kernel log" if has_log else None,
            lack=f"the kernel does not count OOM kills, and {_NO_LOG.format('one', log_advice)}",
        ),
        _check(
            OOPS,
            oops,
            "the kernel had an oops during the measurement ({}); see the kernel log",
            evidence="the kernel log" if has_log else None,
            lack=_NO_LOG.format("an oops", log_advice),
        ),
    ]
    if tuned:
        undone = (
            f"{path} read {reading.get(path)!r}, not {value!r}"
            for reading in readings
            for path, value in tuned.items()
            if not same(reading.get(path, ""), value)
        )
        complaint = "the tuning did not hold ({}); stop whatever changes it, such as irqbalance or tuned"
        found.append(_check("tuning held", next(undone, None), complaint, evidence="the tuned files"))
    return found


def oom_kill(kernel_log: str) -> str | None:
    return _line(_OOM, kernel_log)


def kernel_notes(kernel_log: str | None) -> list[str]:
    line = _line(_WORRYING, kernel_log or "")
    return [f"the kernel warned: {line}"] if line else []


def governor_notes(readings: Sequence[Reading], tuned: Mapping[str, str]) -> list[str]:
    """On a governor that changed, where the test asked for none."""
    changes = (
        f"the frequency governor changed from {readings[0][path]} to {text} during the measurement"
        for reading in readings
        for path, text in reading.items()
        if path.endswith("/scaling_governor") and path not in tuned and readings[0].get(path, text) != text
    )
    return list(dict.fromkeys(changes))


def other_process_notes(before: str, after: str, seconds: float, ours: Collection[int | None]) -> list[str]:
    """A note on the other processes that took noticeable CPU time. Each line begins as /proc/ID/stat does.

    `ours` holds ids of processes and of sessions.
    """

    def ticks(listing: str) -> dict[tuple[int, str], int]:
        return {
            (int(pid), name): int(user) + int(system)
            for pid, name, session, user, system in _STAT.findall(listing)
            if int(session) not in ours
        }

    # A kernel worker changes its name as it goes, so only the id counts.
    earlier = {pid: count for (pid, _), count in ticks(before).items()}
    used = {(pid, name): (count - earlier.get(pid, 0)) / 100 for (pid, name), count in ticks(after).items()}
    least = max(_NOTICEABLE_SECONDS, _NOTICEABLE_SHARE * seconds)
    busy = sorted(
        (-time, name, pid) for (pid, name), time in used.items() if time >= least and pid not in ours
    )
    listed = ", ".join(
        f"{name} (pid {pid}) {-time / max(seconds, -time):.0%}" for time, name, pid in busy[:5]
    )
    return [f"other processes took CPU time during the measurement: {listed}"] if busy else []


def conditions(readings: Sequence[Reading]) -> dict[str, object]:
    """The parts of a fingerprint that belong to one window."""
    governors: dict[str, str] = {}
    frequencies: dict[str, list[int]] = {}
    temperatures: dict[str, list[float]] = {}
    for reading in readings:
        for path, text in reading.items():
            if (match := _POLICY.fullmatch(path)) and match[2] == "scaling_governor":
                governors[match[1]] = text
            elif match and match[2] == "scaling_cur_freq" and text.isdigit():
                frequencies.setdefault(match[1], []).append(int(text))
        kinds = thermal.zones(reading)
        for zone, degrees in thermal.temperatures(reading).items():
            temperatures.setdefault(kinds[zone], []).append(degrees)
    return {
        "governors": governors,
        "frequencies_khz": {name: (min(seen), max(seen)) for name, seen in frequencies.items()},
        "temperatures_celsius": {name: (min(seen), max(seen)) for name, seen in temperatures.items()},
    }


def _throttling(readings: Sequence[Reading], zone: thermal.CpuZone | None) -> str | None:
    first = readings[0]
    for reading in readings:
        degrees = thermal.celsius(reading, f"{zone.folder}/temp") if zone else None
        if zone and degrees is not None and degrees >= zone.throttle_celsius:
            return f"it reached {degrees:g} °C"
        for path in reading:
            folder, _, name = path.replace("/stats/", "/").rpartition("/")
            now, start = _number(reading, path), _number(first, path)
            kind = reading.get(f"{folder}/type", "")
            is_cooler = _SLOWS_THE_CPU.search(kind) or _SLOWS_THE_MEMORY.search(kind)
            if is_cooler and ((name == "cur_state" and now > 0) or (name == "total_trans" and now > start)):
                return f"by {kind}"
            if name.endswith("_throttle_count") and now > start:
                return f"{path} rose"
            if name == "scaling_max_freq" and now < start:
                return f"its top frequency fell from {start} to {now} kHz"
    return None


def _heat_sensors(readings: Sequence[Reading], zone: thermal.CpuZone | None) -> str | None:
    """What would have shown throttling. A top frequency need not: most drivers leave it as it is."""

    def sensors(reading: Reading) -> Iterator[str]:
        if zone and thermal.celsius(reading, f"{zone.folder}/temp") is not None:
            yield "the CPU's temperature"
        for path in reading:
            folder, _, name = path.rpartition("/")
            if name == "cur_state" and _SLOWS_THE_CPU.search(reading.get(f"{folder}/type", "")):
                yield "the cooling devices"
            elif name.endswith("_throttle_count"):
                yield "the throttle counters"

    return " or ".join(sorted(set(sensors(readings[0])) & set(sensors(readings[-1])))) or None


def _check(
    name: str, seen: str | None, complaint: str, *, evidence: str | None, lack: str = ""
) -> Check | Unobserved:
    """`evidence` is where trouble would have shown, and `lack` says why there is no such place."""
    if seen is not None:
        return Check(name=name, passed=False, detail=complaint.format(seen))
    if evidence is None:
        return Unobserved(name=name, detail=lack)
    return Check(name=name, passed=True, detail=f"no sign of trouble in {evidence}")


def _line(pattern: re.Pattern[str], log: str) -> str | None:
    return next((line.strip() for line in log.splitlines() if pattern.search(line)), None)


def _number(reading: Reading, key: str) -> int:
    text = reading.get(key, "")
    return int(text) if text.isdigit() else 0
