"""Lets labgrid's RemotePlace draw on our session, in place of one under the person's own name."""

from labgrid.remote.common import Place, ResourceEntry

from hilbench.lab.coordinator.client import Coordinator
from hilbench.lab.ownership.conflicts import Unavailable
from hilbench.lab.ownership.owner import describe
from hilbench.target.labgrid_internals import serve_remote_places


class _Exported:
    """One resource as last heard. labgrid's own goes blank with its exporter, which breaks every target."""

    def __init__(self, coordinator: Coordinator, path: tuple[str, ...]) -> None:
        self._coordinator = coordinator
        self._path = path
        self._last: ResourceEntry | None = None

    @property
    def _entry(self) -> ResourceEntry:
        if (entry := self._coordinator.resource(self._path)) is not None:
            self._last = type(entry)(dict(entry.data))
        if self._last is None:
            raise Unavailable(f"the exporter {self._path[0]} is gone; start it again")
        return self._last

    cls = property(lambda self: self._entry.cls)
    args = property(lambda self: self._entry.args)
    extra = property(lambda self: self._entry.extra)
    avail = property(lambda self: self._entry.avail)


class RemoteTargets:
    def __init__(self, coordinator: Coordinator) -> None:
        self._coordinator = coordinator
        self.close = serve_remote_places(self, coordinator.loop)

    def get_place(self, pattern: str) -> Place:
        return self._coordinator.find(pattern)

    def get_target_resources(self, place: Place) -> dict[tuple[str, str], _Exported]:
        owner = self._coordinator.owner
        if not {owner.name, owner.login} & {place.acquired, *place.allowed}:
            holder = describe(place.acquired) if place.acquired else "nobody"
            raise Unavailable(f"the place {place.name} is held by {holder}; reach it through `board.target`")
        paths = [tuple(path) for path in place.acquired_resources]
        return {
            (place.getmatch(path).rename or path[3], path[2]): _Exported(self._coordinator, path)
            for path in paths
        }
