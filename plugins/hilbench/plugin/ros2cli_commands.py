"""The object behind the `ros2cli` fixture."""

import ast
import re
import shlex
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from yaml import safe_load

from hilbench.board.board import Board
from hilbench.board.detached import Detached, DetachedGroup
from hilbench.board.result import Result
from hilbench.errors import BoardFault, InputError, InvalidMeasurement, SoftwareCrash
from hilbench.measurement.quantity import Dimension, parse_quantity
from hilbench.workloads.ros2 import LaunchFile, Node, Ros, Variant
from hilbench.workloads.ros2.starts import yaml
from hilbench.workloads.ros2.topic_rate import TopicRate
from hilbench.workloads.site import Completed

_VALUE = re.compile(r"(?ms)^(\w+) values? (is|are): (.*)\n\Z")
_UNSEEN = "Node not found"


class Ros2Cli:
    """It never uses the ros2 daemon, which would outlive the test and its RMW."""

    def __init__(self, board: Board, ros: Ros, started: DetachedGroup) -> None:
        if "ros2cli" not in ros.installation.packages:
            raise InvalidMeasurement(f"the ROS 2 of {ros.site.name} has no ros2cli; install it there")
        self._board = board
        self._ros = ros
        self._started = started
        self._variant = Variant()

    def use(self, variant: Variant) -> None:
        """Chooses the RMW or the environment of later commands. Nodes() also proves a variant."""
        if others := variant.model_dump(exclude_defaults=True).keys() - {"rmw", "env"}:
            raise InputError(f"ros2cli cannot confirm {' or '.join(sorted(others))}; measure with Nodes")
        self._variant = variant

    def __call__(self, *arguments: str, timeout: float = 60, check: bool = True) -> Completed:
        """Any command that ends by itself: `ros2cli("pkg", "list")`."""
        return self._ros.site.run(self._argv(arguments), timeout=timeout, check=check)

    def run(self, package: str, executable: str, *, lifetime: str = "1 h", **settings: Any) -> Detached:
        """`settings` are those of Node. The board ends it after `lifetime`, even if the host is gone."""
        node = Node(package=package, executable=executable, **settings)
        self._ros.executable(package, executable)
        return self._start(["run", package, executable, *node.trailing_arguments()], lifetime)

    def launch(self, package: str, file: str, *, lifetime: str = "1 h", **settings: Any) -> Detached:
        """`settings` are those of LaunchFile."""
        return self._start(LaunchFile(package=package, file=file, **settings).argv(self._ros)[1:], lifetime)

    def nodes(self, spin: float = 2) -> list[str]:
        """Those discovered within `spin` seconds."""
        return self._names("node", spin)

    def topics(self, spin: float = 2) -> list[str]:
        return self._names("topic", spin)

    def wait_for(
        self, *, nodes: Sequence[str] = (), topics: Sequence[str] = (), timeout: str = "60 s"
    ) -> None:
        """Raises InvalidMeasurement unless all of them appear."""
        deadline = time.monotonic() + _seconds(timeout)
        kinds: list[tuple[str, Sequence[str], Callable[[float], list[str]]]]
        kinds = [("node", nodes, self.nodes), ("topic", topics, self.topics)]
        for kind, names, look in kinds:
            missing = {_absolute(name) for name in ([names] if isinstance(names, str) else names)}
            spins = self._attempts(deadline)
            seen: list[str] = []
            while missing and (spin := next(spins, None)):
                seen = look(spin)
                missing -= set(seen)
            if missing:
                raise InvalidMeasurement(
                    f"the {kind} {', '.join(sorted(missing))} did not appear on {self._ros.site.name} within"
                    f" {timeout}; there are: {', '.join(seen) or 'none'}"
                )

    def topic_rate(
        self, topic: str, *, duration: str, timeout: str = "60 s", name: str | None = None
    ) -> Result:
        """A measurement, for `budget.check`."""
        __tracebackhide__ = True
        workload = TopicRate(
            topic=_absolute(topic), duration=duration, timeout=timeout, variant=self._variant
        )
        return self._board.measure(workload, name=name)

    def get_parameter(self, node: str, name: str, *, timeout: str = "60 s") -> Any:
        """Its value, with its type."""
        done = self._parameter("get", node, [name], timeout)
        if (found := _VALUE.search(done.stdout)) is None:
            raise InvalidMeasurement(f"cannot get the parameter {name} of {node}: {_said(done)}")
        kind, verb, text = found.groups()
        if (kind, verb) == ("String", "is"):
            return text
        if kind == "Double":
            numbers = [float(word) for word in re.findall(r"[^\s,]+", _items(text))]
            return numbers[0] if verb == "is" else numbers
        return ast.literal_eval(f"[{_items(text)}]" if verb == "are" else text)

    def set_parameter(self, node: str, name: str, value: object, *, timeout: str = "60 s") -> None:
        """Raises InvalidMeasurement if the node refuses, although `ros2 param set` then exits with 0."""
        done = self._parameter("set", node, [name, _for_param_set(value)], timeout)
        if "Set parameter successful" not in done.stdout:
            raise InvalidMeasurement(f"cannot set the parameter {name} of {node} to {value!r}: {_said(done)}")

    def _parameter(self, verb: str, node: str, words: Sequence[str], timeout: str) -> Completed:
        for spin in self._attempts(time.monotonic() + _seconds(timeout)):
            done = self("param", verb, *_discovery(spin), "--", _absolute(node), *words, check=False)
            if _UNSEEN not in done.stderr and "timed out" not in done.stderr:
                break
        return done

    def _attempts(self, deadline: float) -> Iterator[float]:
        """How long to let each try discover. Without the daemon, one may miss a node that is there."""
        spin = 1
        while spin == 1 or time.monotonic() < deadline:
            require_alive(self._started)
            yield min(spin, 5)
            spin += 1
        require_alive(self._started)

    def _names(self, kind: str, spin: float) -> list[str]:
        return [line for line in self(kind, "list", *_discovery(spin)).stdout.split("\n") if line[:1] == "/"]

    def _start(self, arguments: Sequence[str], lifetime: str) -> Detached:
        return self._started.start(
            self._argv(arguments), shlex.join(["ros2", *arguments]), _seconds(lifetime)
        )

    def _argv(self, arguments: Sequence[str]) -> list[str]:
        return self._ros.stage(self._variant).argv(["ros2", *arguments])


def require_alive(started: DetachedGroup) -> None:
    """What a test starts with ros2cli is software under test, so its death raises SoftwareCrash."""
    try:
        started.require_no_failure()
    except BoardFault:
        raise
    except InvalidMeasurement as death:
        raise SoftwareCrash(str(death)) from None


def _discovery(spin: float) -> list[str]:
    return ["--no-daemon", "--spin-time", str(spin)]


def _absolute(name: str) -> str:
    return "/" + name.lstrip("/")


def _seconds(duration: str) -> float:
    return parse_quantity(str(duration), Dimension.TIME).to("s")


def _items(text: str) -> str:
    """Before Jazzy, a list of numbers is printed as `array('d', [1.0, 2.0])`, or as `array('d')`."""
    if "[" not in text:
        return "" if text.startswith("array(") else text
    return text[text.index("[") + 1 : text.rindex("]")]


def _for_param_set(value: object) -> str:
    """YAML 1.1 reads 1e-05 as text: a number needs its point."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_for_param_set, value))}]"
    # Foxy would keep the quotes, so text goes without them where it can.
    if isinstance(value, str) and re.fullmatch(r"[A-Za-z/][\w/. -]*\w", value) and safe_load(value) == value:
        return value
    return re.sub(r"^(-?\d+)e", r"\1.0e", yaml(value))


def _said(done: Completed) -> str:
    return " ".join((done.stderr + done.stdout).split())[-400:] or f"status {done.status}"
