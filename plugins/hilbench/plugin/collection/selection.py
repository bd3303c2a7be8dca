"""Which tests run on which boards and systems, and in what order."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pytest

from hilbench.errors import InputError
from hilbench.plugin import slips, state
from hilbench.plugin.options import only_lists
from hilbench.plugin.pytest_internals import fixture_definitions, parameter_sets

if TYPE_CHECKING:
    from hilbench.lab.config.targets import TargetConfig

REPEAT_PARAMETER = "__pytest_repeat_step_number"
"""pytest-repeat's own."""
_FIXTURES = "hilbench.plugin.fixtures.measuring"
_LABGRID_TARGET = "main"
_HAS_BOARD_TESTS = pytest.StashKey[bool]()
_VARIANTS = pytest.StashKey[dict[str, list[Mapping[str, object]]]]()
LACKS = pytest.StashKey[str]()
"""Why a test is skipped, if its board lacks a feature."""
_MISSPELT = pytest.StashKey[str]()
_SLOTS = pytest.StashKey[dict[str | None, tuple[str, ...]]]()
_SETUPS: dict[object, Callable[[Any], object]] = {}
"""Each `board_setup` by its fixture's function, in the order of their definition."""


def pytest_sessionstart(session: pytest.Session) -> None:
    # Before xdist starts its workers, where a usage error would count as a crash.
    if session.config.getoption("hil_board") or session.config.getoption("hil_system"):
        chosen_boards(session.config)


@pytest.hookimpl(trylast=True)
def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "board" in metafunc.fixturenames:
        variants = metafunc.config.stash.setdefault(_VARIANTS, {}).setdefault(metafunc.definition.name, [])
        variants += parameter_sets(metafunc)
    is_parameter = any("board" in each for each in parameter_sets(metafunc))
    if is_parameter or not is_board_test(metafunc.definition):
        return
    try:
        names = chosen_boards(metafunc.config)
    except pytest.UsageError:
        return  # reported once, after collection
    marker = metafunc.definition.get_closest_marker("hil_systems")
    pairs = [(system, name) for name in names for system in _systems(metafunc.config, name, marker)]
    if all(system is None for system, _ in pairs):
        metafunc.parametrize("board", names, indirect=True)
        return
    if "hil_system" not in metafunc.fixturenames:
        metafunc.fixturenames.append("hil_system")
    ids = ["-".join(filter(None, pair)) for pair in pairs]
    metafunc.parametrize(("hil_system", "board"), pairs, ids=ids, indirect=True)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    board_tests = [item for item in items if is_board_test(item)]
    if not board_tests:
        return
    try:
        chosen_boards(config)
    except pytest.UsageError:
        # In an xdist worker, the fixture raises it instead.
        if only_lists(config) or hasattr(config, "workerinput"):
            return
        raise
    from hilbench.plugin.collection.feature_slips import warn_of_slips

    config.stash[_HAS_BOARD_TESTS] = True
    needed = {feature: item for item in board_tests for feature in needs(item)}
    warn_of_slips(config, needed, {parameters(item).get("hil_system"): item for item in board_tests})
    targeted = {item: target for item in board_tests if (target := _example(config, board_name(item)))}
    for item, target in targeted.items():
        _skip_if_feature_missing(item, target)
    _group_by_system(items, targeted)
    # A test that names its own boards is narrowed too.
    if config.getoption("hil_board") and (
        others := {item for item in targeted if not slot_names(config, board_name(item))}
    ):
        config.hook.pytest_deselected(items=list(others))
        items[:] = [item for item in items if item not in others]


def chosen_boards(config: pytest.Config) -> list[str]:
    """Raises UsageError rather than return none."""
    from hilbench.lab.config.targets import choose_boards

    environment = state.environment(config)
    if environment is None:
        raise pytest.UsageError(
            "board tests need a place: pass a labgrid file, as in --lg-env places/virtual.yaml,"
            " or a desk board with --hil-ssh or --hil-serial"
        )
    wanted = config.getoption("hil_board"), config.getoption("hil_system")
    try:
        return choose_boards(environment.config_file, state.targets(config), *wanted)
    except InputError as error:
        raise pytest.UsageError(str(error)) from None


def slot_names(config: pytest.Config, name: str | None) -> tuple[str, ...]:
    """The boards that this run may use for a pool, or for one board of it."""
    from hilbench.lab.config.targets import chosen_slots

    known, targets = config.stash.setdefault(_SLOTS, {}), state.targets(config)
    if name not in known:
        pool = _example(config, name)
        chosen = chosen_slots(targets, pool.pool, config.getoption("hil_board")) if pool else []
        known[name] = tuple(slot.name for slot in chosen if name in (slot.pool, slot.name))
    return known[name]


def needs(item: pytest.Item) -> set[str]:
    return {feature for mark in _need_marks(item) for feature in _words(mark.args)}


def require_markers_in_effect(item: pytest.Item, board: str, system: str | None) -> None:
    """Raises InputError where the board would be measured otherwise than the test or the run asks."""
    from hilbench.measurement.spelling import suggest

    if _MISSPELT in item.stash:
        raise InputError(item.stash[_MISSPELT])
    known = [re.split(r"[:(]", line)[0].strip() for line in item.config.getini("markers")]
    for mark in item.iter_markers():
        if mark.name.startswith("hil_") and mark.name not in known:
            ours = [name for name in known if name.startswith("hil_")]
            raise InputError(f"there is no marker {mark.name}; {suggest(mark.name, ours)}")
    wanted = _systems(item.config, board, item.get_closest_marker("hil_systems"))
    if None not in wanted and system not in wanted:
        raise InputError(
            f"cannot run this test on the system {' or '.join(map(str, wanted))}; name `board` in its"
            " signature without parametrising it, and put hil_systems on the function, class or module"
        )


def is_board_test(item: pytest.Item) -> bool:
    return uses_our_fixture(item, "board")


def note_setup(fixture: object, function: Callable[[Any], object]) -> None:
    _SETUPS[fixture] = function


def setups_of(item: pytest.Item) -> list[Callable[[Any], object]]:
    """The functions of the set-ups that the test sees."""
    names = getattr(item, "fixturenames", ()) if _SETUPS else ()
    seen = [nearest.func for name in names for nearest in fixture_definitions(item, name)[-1:]]
    return [function for fixture, function in _SETUPS.items() if fixture in seen]


def driven_pool(item: pytest.Item) -> str | None:
    """In a run with board tests, those that use labgrid's own `target` take their turn on its board too."""
    if is_board_test(item):
        return board_name(item)
    if _HAS_BOARD_TESTS not in item.config.stash:
        return None
    definitions = fixture_definitions(item, "target")
    is_labgrids = any(each.func.__module__.startswith("labgrid.") for each in definitions)
    return _LABGRID_TARGET if is_labgrids and _LABGRID_TARGET in state.targets(item.config) else None


def uses_our_fixture(item: pytest.Item, name: str) -> bool:
    """The nearest fixture of a name comes last. A user's own counts only if it builds on ours."""
    for definition in reversed(fixture_definitions(item, name)):
        if getattr(definition.func, "__module__", None) == _FIXTURES:
            return True
        if definition.argname not in definition.argnames:
            break
    return False


def board_name(item: pytest.Item) -> str | None:
    name = parameters(item).get("board")
    return name if isinstance(name, str) else None


def parameters(item: pytest.Item) -> dict[str, Any]:
    return dict(item.callspec.params) if hasattr(item, "callspec") else {}


def parameter_values(item: pytest.Item, name: str) -> list[object]:
    """In all variants of the functions that have the test's name, selected or not."""
    variants = item.config.stash.get(_VARIANTS, {}).get(_function_name(item), [])
    return [variant[name] for variant in variants if name in variant]


def qualified_name(item: pytest.Item) -> str:
    """`function` or `Class::function`."""
    classes = [node.name for node in item.listchain() if isinstance(node, pytest.Class)]
    return "::".join([*classes, _function_name(item)])


def full_name(item: pytest.Item) -> str:
    """With its classes and its parameters."""
    return qualified_name(item).removesuffix(_function_name(item)) + item.name


def _function_name(item: pytest.Item) -> str:
    return str(getattr(item, "originalname", item.name))


def _example(config: pytest.Config, name: str | None) -> "TargetConfig | None":
    """A pool's boards are alike, so one answers for all."""
    targets = state.targets(config)
    return targets.get(name or "") or next(
        (target for target in targets.values() if target.pool == name), None
    )


def _need_marks(item: pytest.Item) -> list[pytest.Mark]:
    # labgrid holds `lg_feature` against all targets together; here it counts for each board.
    return [mark for name in ("hil_needs", "lg_feature") for mark in item.iter_markers(name)]


def _systems(config: pytest.Config, board: str, marker: pytest.Mark | None) -> Sequence[str | None]:
    """None stands for whatever the board runs by default."""
    asked: list[str] = config.getoption("hil_system")
    if marker is not None and marker.args:
        named = _words(marker.args)
        return [name for name in named if name in asked] or named
    # A candidate is installed only when it is asked for by name.
    systems = state.targets(config)[slot_names(config, board)[0]].settings.systems
    listed = [name for name, system in systems.items() if not system.install]
    return asked or (listed if marker is not None else []) or [None]


def _skip_if_feature_missing(item: pytest.Item, target: "TargetConfig") -> None:
    from hilbench.budget.slips import is_respelling

    missing = sorted(needs(item) - target.features)
    respelt = {
        need: feature for need in missing for feature in target.features if is_respelling(need, feature)
    }
    for need, feature in respelt.items():
        missing.remove(need)
        item.stash[_MISSPELT] = (
            f"{slips.origin_of(item)}: the test needs {need!r}, and {target.pool} has {feature!r};"
            " spell them alike"
        )
    system, asked = parameters(item).get("hil_system"), item.config.getoption("hil_system")
    if system is not None and system not in target.settings.system_names:
        missing.append(f"the system {system}")
    if missing:
        hints = "".join(f"; {mark.kwargs['hint']}" for mark in _need_marks(item) if "hint" in mark.kwargs)
        item.stash[LACKS] = f"{target.pool} does not claim to have: {', '.join(missing)}{hints}"
        item.add_marker(pytest.mark.skip(reason=item.stash[LACKS]))
    elif asked and system is not None and system not in asked:
        item.add_marker(pytest.mark.skip(reason=f"--hil-system leaves out {system}"))


def _group_by_system(items: list[pytest.Item], targeted: Mapping[pytest.Item, "TargetConfig"]) -> None:
    """Reorders each pool's tests among their own positions, so that each of its systems boots once."""
    positions = {item: number for number, item in enumerate(items)}
    pools: dict[str, list[pytest.Item]] = {}
    for item, target in targeted.items():
        pools.setdefault(target.pool, []).append(item)
    for tests in pools.values():
        order = {system: number for number, system in enumerate(targeted[tests[0]].settings.system_names)}
        grouped = sorted(tests, key=lambda item: order.get(parameters(item).get("hil_system", ""), 0))
        for old, new in zip(tests, grouped, strict=True):
            items[positions[old]] = new


def _words(arguments: Iterable[Any]) -> list[str]:
    return [str(word) for each in arguments for word in ([each] if isinstance(each, str) else each)]
