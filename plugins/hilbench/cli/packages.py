"""The commands that build from Debian's packages: `hilbench bundle` and `hilbench qemu build`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from hilbench.cli.output import tell
from hilbench.debian.archive import DEBIAN_KEYRING, Mirror, open_archive
from hilbench.debian.bundle import ARCHITECTURES, build_bundle, default_bundle, is_current
from hilbench.debian.cache import cache_lock

_SUITE = "bookworm"


def _mirror_options(command: Callable[..., None]) -> Any:
    for option in (
        click.option(
            "--keyring",
            type=click.Path(path_type=Path),
            envvar="HILBENCH_KEYRING",
            help="The mirror's signing keys. Debian's by default.",
        ),
        click.option("--suite", envvar="HILBENCH_SUITE", help=f"The mirror's release. {_SUITE} by default."),
        click.option(
            "--mirror",
            metavar="URL",
            envvar="HILBENCH_MIRROR",
            help="A Debian mirror to use instead of this host's apt sources.",
        ),
    ):
        command = option(command)
    return command


def _mirror(mirror: str | None, suite: str | None, keyring: Path | None) -> Mirror | None:
    if mirror is None and (suite or keyring):
        raise click.UsageError("--suite and --keyring describe a mirror; give --mirror too")
    return None if mirror is None else Mirror(mirror, suite or _SUITE, keyring or DEBIAN_KEYRING)


@click.command()
@click.option(
    "--arch",
    type=click.Choice(list(ARCHITECTURES)),
    default="arm64",
    show_default=True,
    help="The boards' architecture.",
)
@click.option(
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    help="A folder for a target's option 'bundle'. By default the cache, where every board finds it.",
)
@_mirror_options
def bundle(arch: str, output: Path | None, **source: Any) -> None:
    """Bundles rt-tests, stress, iperf3, ping, fio and rtla for boards without them. Prints the folder."""
    folder = output or default_bundle(arch)
    with open_archive(arch, _mirror(**source), tell) as archive:
        build_bundle(archive, folder)
    click.echo(folder)


@click.group()
def qemu() -> None:
    """The emulated arm64 machines of places/qemu.yaml and places/debian.yaml."""


@qemu.command()
@click.option("--force", is_flag=True, help="Build again from today's packages, even if all is there.")
@click.option("--debian", is_flag=True, help="The machine with systemd, in place of the one with BusyBox.")
@_mirror_options
def build(force: bool, debian: bool, **source: Any) -> None:
    """Builds an image, and the arm64 bundle, unless they are in the cache. Prints the image's folder."""
    from hilbench.virtual.qemu import busybox_image, debian_image

    mirror, recipe = _mirror(**source), debian_image if debian else busybox_image
    image, tools = recipe.image_folder(), default_bundle(busybox_image.ARCHITECTURE)
    # Another image's build may hold the lock for minutes.
    if not force and recipe.is_built(image) and tools.is_dir():
        click.echo(image)
        return
    with cache_lock():
        needs_image, needs_tools = force or not recipe.is_built(image), force or not is_current(tools)
        if needs_image or needs_tools:
            with open_archive(busybox_image.ARCHITECTURE, mirror, tell) as archive:
                if needs_image:
                    recipe.build_image(archive, image)
                if needs_tools:
                    build_bundle(archive, tools)
    click.echo(image)
