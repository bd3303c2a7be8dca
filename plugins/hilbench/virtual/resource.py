"""The labgrid resource that stands for a virtual board."""

import contextlib
from collections import defaultdict
from collections.abc import Mapping

import attr
from labgrid import target_factory
from labgrid.resource import SerialPort

from hilbench.virtual import ros
from hilbench.virtual.machine import Rack, VirtualMachine
from hilbench.virtual.settings import OPTIONAL_TOOLS, VirtualSettings

_RACK_OF_ENVIRONMENT: defaultdict[object, Rack] = defaultdict(Rack)

# labgrid reads a resource's arguments from its attrs fields.
_FIELDS = {name: attr.ib(factory=field.get_default) for name, field in VirtualSettings.model_fields.items()}


@target_factory.reg_resource
@attr.s(eq=False, these=_FIELDS)
class VirtualBoard(SerialPort):  # type: ignore[misc]
    """A board made of namespaces, and its serial port. It exists from first use to `target.cleanup()`.

    Its attributes are the fields of `VirtualSettings`, and are read again at each power-on.
    """

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        self.machine: VirtualMachine | None = None
        self.settings()

    @classmethod
    def derived_features(cls, args: Mapping[str, object]) -> set[str]:
        """The features that a board with these settings has on this host."""
        settings = VirtualSettings.read(args)
        installed = ros.find() if settings.ros else None
        tools = {tool for tool in OPTIONAL_TOOLS if settings.offers(tool)}
        if (
            settings.ros
            and settings.userland == "host"
            and "rosmaster" not in settings.hide
            and ros.has_ros1()
        ):
            tools.add("ros1")
        return tools | installed.features if installed else tools

    def settings(self) -> VirtualSettings:
        args = {name: getattr(self, name) for name in _FIELDS}
        if args["address"] is None and self.target.env:
            with contextlib.suppress(KeyError):
                args["address"] = self.target.env.config.get_target_option(self.target.name, "address")
        return VirtualSettings.read(args)

    def on_activate(self) -> None:
        settings = self.settings()
        self.machine = _RACK_OF_ENVIRONMENT[self.target.env].add(self.target.name, settings)
        self.port = self.machine.serial_port
        if settings.powered:
            try:
                self.machine.power_on(settings)
            except BaseException:
                self.on_deactivate()
                raise

    def on_deactivate(self) -> None:
        if self.machine:
            _RACK_OF_ENVIRONMENT[self.target.env].remove(self.machine)
        self.machine = None
