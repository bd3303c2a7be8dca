"""The options of a labgrid target that hilbench reads. Any others belong to someone else."""

import re
from difflib import get_close_matches
from typing import Annotated

from pydantic import (
    AliasChoices,
    ConfigDict,
    Field,
    StrictBool,
    StringConstraints,
    field_validator,
    model_validator,
)
from typing_extensions import Self

from hilbench.errors import InputError
from hilbench.measurement.check_names import OPTIONAL_CHECKS
from hilbench.measurement.spelling import plain, suggest
from hilbench.target.systems import System
from hilbench.workloads.interrupts.responder import Wiring
from hilbench.workloads.settings import Count, Positive, Settings

_Folder = Annotated[str, StringConstraints(pattern=r"^/[^\n]*$")]
_Word = Annotated[str, StringConstraints(pattern=r"^\S+$")]
_AtLeastOne = Annotated[int, Field(strict=True, ge=1)]
_Volts = Annotated[float, Field(strict=True, gt=0, le=30)]
_SAFEGUARDS = ("systems", "may_reboot", "pin_max_volts", "required_checks")
_OTHER_NAMES = {"slots": "seats", "quarantine_after": "set_aside_after"}
"""Released place files use these."""


def _either(name: str) -> AliasChoices:
    return AliasChoices(name, _OTHER_NAMES[name])


class Options(Settings):
    model_config = ConfigDict(extra="ignore")

    board: StrictBool | None = None
    place: str | None = None
    """What records and history call the physical board, where no coordinator names it."""
    pool: _Word | None = None
    """Targets that give the same name here share one run of each test."""
    tags: dict[str, str] = {}
    """Any free place of the coordinator that has all of these will do."""
    slots: _AtLeastOne | None = Field(default=None, validation_alias=_either("slots"))
    """How many places with those tags one run may acquire at once."""
    quarantine_after: _AtLeastOne = Field(default=3, validation_alias=_either("quarantine_after"))
    """So many failures in a row take a board out of the run."""
    state: str = "shell"
    model: str | None = None
    os: str | None = None
    """The system that tests get unless they name one; without `systems`, only a label."""
    systems: dict[str, System] = {}
    may_reboot: StrictBool = True
    boot_timeout: Positive = 180
    sudo: StrictBool | None = None
    """Unless set, sudo is used if it works."""
    sudo_password: str | None = None
    peer: str | None = None
    generator: str | None = None
    meter: str | None = None
    pin_volts: _Volts | None = None
    pin_max_volts: _Volts | None = None
    irq: Wiring | None = None
    address: str | None = None
    host_address: str | None = None
    workdir: _Folder | None = None
    scratch: _Folder = "/tmp"
    cool_timeout: Count = 120
    thermal_zones: tuple[str, ...] = ()
    """Those that `temperature.max` covers, by type or folder name. All, unless given."""
    required_checks: tuple[str, ...] = ()
    """A measurement is invalid where one of these cannot be observed."""

    @field_validator("thermal_zones", mode="before")
    @classmethod
    def _are_names(cls, given: object) -> tuple[str, ...]:
        return tuple(plain(str(name)) for name in (given if isinstance(given, list | tuple) else [given]))

    @field_validator("required_checks", mode="before")
    @classmethod
    def _are_checks_of_a_board(cls, given: object) -> tuple[str, ...]:
        by_lower_case = {name.lower(): name for name in OPTIONAL_CHECKS}
        names = [plain(str(name)) for name in (given if isinstance(given, list | tuple) else [given])]
        for name in (name for name in names if name.lower() not in by_lower_case):
            raise InputError(f"a target cannot require the check {name!r}; {suggest(name, OPTIONAL_CHECKS)}")
        return tuple(by_lower_case[name.lower()] for name in names)

    @model_validator(mode="before")
    @classmethod
    def _no_slip_that_turns_a_safeguard_off(cls, options: dict[str, object]) -> dict[str, object]:
        for key in options.keys() - cls.model_fields.keys():
            for meant in get_close_matches(str(key), _SAFEGUARDS, cutoff=0.85):
                raise InputError(f"there is no option {key!r}; use {meant}")
        return options

    @model_validator(mode="before")
    @classmethod
    def _both_names_agree(cls, options: dict[str, object]) -> dict[str, object]:
        for name, other in _OTHER_NAMES.items():
            if name in options and other in options and options[name] != options[other]:
                raise InputError(
                    f"{other!r} is another name for {name!r}, but they are {options[other]} and"
                    f" {options[name]}; keep only {name!r}"
                )
        return options

    @model_validator(mode="after")
    def _names_its_own_systems(self) -> Self:
        for name in (self.os, *(system.fallback for system in self.systems.values())):
            if self.systems and name is not None and name not in self.systems:
                raise InputError(f"{name!r} is not one of its systems: {', '.join(self.systems)}")
        for system in self.systems.values():
            good = self.systems[system.fallback] if system.fallback else None
            if good is not None and (good.install or not (good.uboot or good.commands)):
                raise InputError(
                    f"the fallback {system.fallback} needs 'uboot' or 'commands', and no 'install'"
                )
        return self

    @model_validator(mode="after")
    def _knows_its_pin(self) -> Self:
        if self.generator is not None and self.pin_volts is None:
            raise InputError(
                "a board with a generator needs 'pin_volts', the logic level of its pin, as in 3.3"
            )
        if self.pin_volts and self.pin_max_volts and self.pin_max_volts < self.pin_volts:
            raise InputError("'pin_max_volts' is below 'pin_volts'")
        return self

    @model_validator(mode="after")
    def _has_tags_that_labgrid_takes(self) -> Self:
        for key, value in self.tags.items():
            if not re.match(r"[a-z][a-z0-9_]", key) or not value:
                raise InputError(
                    f"the tag {key!r} needs a value, and a lower-case name of two letters or more"
                )
        if self.slots is not None and not self.tags:
            raise InputError(
                "'slots' (or 'seats') counts the places that have its 'tags'; add those, or leave it out"
            )
        return self

    @property
    def system_names(self) -> list[str]:
        """The default one first."""
        return sorted(self.systems, key=lambda name: name != self.os)
