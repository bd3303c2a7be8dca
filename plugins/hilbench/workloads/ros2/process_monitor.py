"""What the process monitor saw of the ROS processes from outside."""

import re
from dataclasses import dataclass, field

from hilbench.workloads.outcome import Outcome
from hilbench.workloads.ros2.deployment.installation import is_rmw
from hilbench.workloads.ros2.variant import CONFIGURATIONS

MONITOR_JOB, PEER_MONITOR_JOB = "witness", "peer-witness"
"""As records name them."""

_MAPPING = re.compile(r"([0-9a-f]+)-([0-9a-f]+) (?:\S+ +){4}(/.*?)(?: \(deleted\))?")


@dataclass(frozen=True)
class Sighting:
    """One ROS process, as the process monitor saw it."""

    job: str
    pid: int
    name: str
    mappings: dict[str, int] = field(default_factory=dict)
    """The longest mapping of each file, in bytes."""
    configuration: dict[str, str] = field(default_factory=dict)
    """The variables that name the middleware's configuration file."""

    @property
    def rmws(self) -> set[str]:
        names = (re.fullmatch(r".*/lib(\w+)\.so[.\d]*", path) for path in self.mappings)
        return {name[1] for name in names if name and is_rmw(name[1])}

    @property
    def uses_rclpy(self) -> bool:
        return any("/_rclpy" in path for path in self.mappings)

    @property
    def allocators(self) -> set[str]:
        return {path for path in self.mappings if re.search(r"/lib[^/]*malloc[^/]*\.so[^/]*$", path)}


def sightings(outcome: Outcome) -> list[Sighting]:
    """The processes that had loaded an RMW, each with all that it was ever seen to map."""
    seen: dict[tuple[str, int], Sighting] = {}
    process = Sighting("", 0, "")
    for name in (MONITOR_JOB, PEER_MONITOR_JOB):
        for line in outcome.jobs[name].text().splitlines() if name in outcome.jobs else ():
            variable, _, value = line.partition("=")
            if head := re.fullmatch(r"@ (\S*) (\d+) (.*)", line):
                process = seen.setdefault((head[1], int(head[2])), Sighting(head[1], int(head[2]), head[3]))
            elif found := _MAPPING.fullmatch(line):
                length = int(found[2], 16) - int(found[1], 16)
                process.mappings[found[3]] = max(process.mappings.get(found[3], 0), length)
            elif variable in CONFIGURATIONS:
                process.configuration[variable] = value
    return [sighting for sighting in seen.values() if sighting.rmws]
