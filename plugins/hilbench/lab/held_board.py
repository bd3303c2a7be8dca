"""A connection that is used only while its target is locked."""

from collections.abc import Callable, Sequence
from typing import Any

from hilbench.errors import BoardFault
from hilbench.target.connection import Connection
from hilbench.target.models import BoardModel


class HeldConnection(Connection):
    """It never logs in to a board that has become someone else's, or touches its power."""

    def __init__(self, require_hold: Callable[[], None], *arguments: Any) -> None:
        super().__init__(*arguments)
        self._require_hold = require_hold

    def bring_up(self) -> None:
        self._require_hold()
        super().bring_up()

    def boot_through_uboot(self, entry: str | Sequence[str], model: BoardModel) -> None:
        self._require_hold()
        super().boot_through_uboot(entry, model)

    def reboot(self) -> None:
        self._require_hold()
        super().reboot()

    def await_restart(self) -> None:
        self._require_hold()
        super().await_restart()

    def relink(self, patience: float) -> None:
        self._require_hold()
        try:
            super().relink(patience)
        except BoardFault as fault:
            self.loss = str(fault)
            raise

    def condemn(self) -> None:
        self.loss = self.loss or f"{self._name} rebooted or stopped answering during a test"
        super().condemn()

    def idle(self) -> None:
        self._require_hold()
        super().idle()
