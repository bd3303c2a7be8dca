"""What the plugin keeps for a run and for a test, made on first use."""

from contextlib import ExitStack, suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import pytest

from hilbench.errors import InputError
from hilbench.plugin.options import has_desk_board

if TYPE_CHECKING:
    from hilbench.lab.config.targets import TargetConfig
    from hilbench.lab.lab import Lab
    from hilbench.lab.locking.target_lock import LockOptions
    from hilbench.lab.ownership.conflicts import Loan

LAB = pytest.StashKey["Lab"]()
TRACKER = pytest.StashKey[Any]()
EXCUSED = pytest.StashKey[bool]()
"""Whether xfail has excused every phase of a test that failed."""
SIGNALLED_AT = pytest.StashKey[float]()
"""Under xdist, pytest hears of a signal only once the workers have cleaned up."""
IS_BISECTING = pytest.StashKey[bool]()
LOAN: "pytest.StashKey[Loan]" = pytest.StashKey()
SHARED = "hilbench_shared"
"""The key in a worker's input for what all of a run's processes must agree on."""
_SHARED = pytest.StashKey[dict[str, Any]]()
_DESK = pytest.StashKey[Any]()
_TARGETS = pytest.StashKey[dict[str, "TargetConfig"]]()


def environment(config: pytest.Config) -> Any:
    """labgrid's view of the desk board or of the --lg-env file, or None."""
    from labgrid.pytestplugin.hooks import LABGRID_ENV_KEY

    option = config.option
    if not has_desk_board(config):
        return config.stash.get(LABGRID_ENV_KEY, None)
    if _DESK not in config.stash:
        from hilbench.lab.config.desk import Desk

        desk = Desk(
            option.hil_ssh,
            option.hil_serial,
            option.hil_user,
            option.hil_baud,
            option.hil_model,
            option.hil_feature,
            option.hil_key,
        )
        try:
            config.stash[_DESK] = desk.environment(may_ask=not option.collectonly)
        except InputError as error:  # kept, or the password would be asked for again
            config.stash[_DESK] = pytest.UsageError(str(error))
    if isinstance(config.stash[_DESK], pytest.UsageError):
        raise config.stash[_DESK]
    return config.stash[_DESK]


def targets(config: pytest.Config) -> dict[str, "TargetConfig"]:
    if _TARGETS not in config.stash:
        from hilbench.lab.config.targets import read_targets
        from hilbench.target.passwords import mask

        overrides = {"may_reboot": True} if config.getoption("hil_reboot") else None
        try:
            count = partial(_count_slots, config)
            config.stash[_TARGETS] = (
                read_targets(environment(config), overrides, count) if environment(config) else {}
            )
        except InputError as error:
            raise pytest.UsageError(mask(str(error))) from None
    return config.stash[_TARGETS]


def shared_with_workers(config: pytest.Config) -> dict[str, Any]:
    if not has_desk_board(config):
        with suppress(pytest.UsageError):  # reported if a test needs a board
            targets(config)
    return _shared(config)


def _shared(config: pytest.Config) -> dict[str, Any]:
    from hilbench.lab.ownership.owner import new_run

    given = getattr(config, "workerinput", {}).get(SHARED)
    return config.stash.setdefault(_SHARED, given or {"run": new_run(), "slots": {}})


def _count_slots(config: pytest.Config, target: "TargetConfig") -> int:
    from hilbench.lab.pools import count_slots

    counts: dict[str, int] = _shared(config)["slots"]
    if target.name not in counts:
        # Listing tests must not need the lab.
        needs_one = config.option.collectonly or IS_BISECTING in config.stash
        counts[target.name] = 1 if needs_one else count_slots(environment(config), target)
    return counts[target.name]


def lock_options(config: pytest.Config) -> "LockOptions":
    from hilbench.lab.locking.target_lock import LockOptions, seconds_to_wait
    from hilbench.lab.ownership.owner import Owner
    from hilbench.plugin.progress import say

    try:
        wait = seconds_to_wait(config.getoption("hil_wait"))
    except InputError as error:
        raise pytest.UsageError(str(error)) from None
    owner = Owner.this_process(_shared(config)["run"])
    return LockOptions(
        wait, config.getoption("hil_priority"), owner, partial(say, config), config.stash.get(LOAN, None)
    )


def lab(config: pytest.Config) -> "Lab":
    if LAB not in config.stash:
        from hilbench.lab.lab import Lab
        from hilbench.target.signals import interrupting

        initial_state = config.getoption("lg_initial_state", None)
        config.stash[LAB] = Lab(environment(config), targets(config), initial_state, lock_options(config))
        cleanup = ExitStack()
        config.add_cleanup(cleanup.close)
        interrupter = cleanup.enter_context(interrupting())
        cleanup.callback(config.stash[LAB].close)
        cleanup.callback(interrupter.hold_off)
    return config.stash[LAB]


def tracker(item: pytest.Item) -> Any:
    """The test's tracker, or None. `verdict.tracking` makes it, and gives it with its type."""
    return item.stash.get(TRACKER, None)
