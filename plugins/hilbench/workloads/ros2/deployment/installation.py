"""Finds a board's ROS 2, and reads the environment that its setup script makes."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from hilbench.errors import InputError, InvalidMeasurement
from hilbench.payloads import payload
from hilbench.workloads.ros2.variant import FAST_DDS
from hilbench.workloads.site import Site

_USUAL_PLACES = "/opt/tros/*/setup.bash /opt/tros/setup.bash /opt/ros/*/setup.bash"
# These build on an installation in /opt/ros, which is therefore no rival.
_PREFERRED = ("/opt/tros/", "/opt/ros/default/")
# A variant alone decides these, whatever a setup script says.
_DROPPED = re.compile(
    r"""RMW_.* | FAST(RTPS|DDS)_.* | CYCLONEDDS_URI | LD_PRELOAD | _ | SHLVL | (OLD)?PWD | HILBENCH_.*
    | ROS_(DOMAIN_ID|LOCALHOST_ONLY|AUTOMATIC_DISCOVERY_RANGE|STATIC_PEERS|DISCOVERY_SERVER)
    | ROS_DISABLE_LOANED_MESSAGES""",
    re.VERBOSE,
)
# The version of rcl with which each distribution came out.
_FIRST_RCL = {
    "foxy": (1, 1),
    "galactic": (3, 1),
    "humble": (5, 3),
    "iron": (6, 0),
    "jazzy": (9, 2),
    "kilted": (10, 1),
}


@dataclass(frozen=True)
class Installation:
    setup: str
    environment: Mapping[str, str]
    packages: Mapping[str, str]
    """Each package's prefix."""
    identity: str
    """Changes with anything that would make an earlier build unfit."""

    @property
    def distro(self) -> str:
        return self.environment.get("ROS_DISTRO", "unknown")

    def before(self, distro: str) -> bool:
        """Distributions are named in alphabetical order, and rolling comes after all that have a number."""
        return self.distro < distro

    @property
    def rmws(self) -> list[str]:
        return sorted(name for name in self.packages if is_rmw(name))

    @property
    def default_rmw(self) -> str:
        return FAST_DDS if FAST_DDS in self.packages or not self.rmws else self.rmws[0]


def is_rmw(name: str) -> bool:
    """Tells an RMW from the packages and libraries that support them."""
    return name.startswith("rmw_") and not re.search(r"implementation|common|shared|fixture|shim|__", name)


def find_setup(site: Site) -> str:
    named = site.options.get("ros_setup")
    if named is not None and not (isinstance(named, str) and named.startswith("/")):
        raise InputError(f"the option 'ros_setup' of {site.name} must be an absolute path, not {named!r}")
    candidates = shlex.quote(named) if named else _USUAL_PLACES
    listing = f'for file in {candidates}; do [ ! -f "$file" ] || echo "$file"; done'
    found = site.run(listing).stdout.splitlines()
    if named and not found:
        raise InvalidMeasurement(f"{site.name} has no {named}; correct its option 'ros_setup'")
    if not found:
        raise InvalidMeasurement(
            f"{site.name} has no ROS 2 under /opt/tros or /opt/ros; install one, or name its setup script"
            " in the target's option 'ros_setup'"
        )
    rivals = [path for path in found if path.startswith(_PREFERRED)] or found
    if len(rivals) > 1:
        raise InvalidMeasurement(
            f"{site.name} has several ROS installations ({', '.join(rivals)}); choose one with the"
            " target's option 'ros_setup'"
        )
    return rivals[0]


def read_installation(site: Site, setup: str, prefixes: Sequence[str] = ()) -> Installation:
    """`prefixes` are laid over it, the last on top."""
    script = shlex.join([payload("ros2/board/enter.sh").read_text(), "enter", setup, *prefixes])
    done = site.run(
        f'env -i PATH="$PATH" HOME="$HOME" "$(command -v bash || command -v sh)" -c {script}', check=False
    )
    facts: dict[str, list[str]] = {"env": [], "package": [], "rcl": [], "identity": []}
    for line in done.stdout.splitlines():
        kind, _, rest = line.partition(" ")
        facts.get(kind, []).append(rest)
    variables = dict(line.split("=", 1) for line in facts["env"] if re.match(r"[A-Za-z_]\w*=", line))
    packages = dict(line.split(" ", 1) for line in reversed(facts["package"]))
    if "rcl" not in packages or not facts["identity"]:
        said = " ".join(done.stderr.split())[-300:] or "it puts no rcl in AMENT_PREFIX_PATH"
        raise InvalidMeasurement(
            f"{setup} on {site.name} does not set up ROS 2 ({said}); name another script in the target's"
            " option 'ros_setup'"
        )
    kept = {name: value for name, value in variables.items() if not _DROPPED.fullmatch(name)}
    # TogetheROS's minimal build lacks ros_environment, the package that sets this.
    if not kept.get("ROS_DISTRO"):
        kept["ROS_DISTRO"] = _distro_of(facts["rcl"], f"{setup} on {site.name}")
    return Installation(setup, kept, packages, facts["identity"][0].split()[0])


def _distro_of(rcl_versions: Sequence[str], where: str) -> str:
    """A guess could give the middleware another distribution's variables, which it ignores in silence."""
    version = tuple(map(int, re.findall(r"\d+", "".join(rcl_versions[:1]))))
    released = [distro for distro, first in _FIRST_RCL.items() if first <= version]
    if not released:
        raise InvalidMeasurement(
            f"{where} sets no ROS_DISTRO, and share/rcl/package.xml names no version from Foxy's on; export"
            " ROS_DISTRO in a setup script, and name that in the target's option 'ros_setup'"
        )
    return released[-1]
