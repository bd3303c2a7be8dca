"""Builds a labgrid target again within its old objects, which labgrid's fixtures and a user's may hold."""

from collections.abc import Mapping
from typing import Any

from labgrid import target_factory
from labgrid.util.dict import filter_dict


def rebuild(target: Any, config: Mapping[str, Any], old_drivers: dict[object, Any]) -> None:
    """As `make_target` does. The target and its drivers keep their identity and nothing else.

    `old_drivers` gathers them, so that a build that fails halfway loses none.
    """
    old_drivers.update({(type(driver), driver.name): driver for driver in target.drivers})
    _initialise(target, target.name, env=target.env)
    for settings in target_factory._convert_to_named_list(config.get("resources", {})):
        target_factory.make_resource(target, settings.pop("cls"), settings.pop("name"), settings)
    for settings in target_factory._convert_to_named_list(config.get("drivers", {})):
        kind, name = settings.pop("cls"), settings.pop("name")
        target.set_binding_map(settings.pop("bindings", {}))
        if driver := old_drivers.get((target_factory.drivers.get(kind), name)):
            _initialise(driver, target, name, **filter_dict(settings, type(driver)))
        else:
            target_factory.make_driver(target, kind, name, settings)


def _initialise(instance: Any, *arguments: object, **settings: object) -> None:
    vars(instance).clear()
    instance.__init__(*arguments, **settings)
