"""The page of pytest's options, environment variables, and a target's options in a place file."""

from collections import defaultdict
from importlib import import_module
from types import SimpleNamespace

from hilbench import plugin
from hilbench.target.models import BoardModel
from hilbench.target.options import Options
from hilbench.target.systems import DriverCall, Expectation, System
from hilbench.workloads.interrupts.responder import Line, Wiring
from support.reference import source
from support.reference.markdown import code, sentence, table, wrapped

# The code reads these where it needs them, so it has no list of its own. A test compares the two.
VARIABLES = {
    "LG_ENV": "The place file, if `--lg-env` is not given",
    "LG_COORDINATOR": "The address of labgrid's coordinator",
    "LG_USERNAME": "The user name under which places are acquired",
    "LG_HOSTNAME": "The host name under which places are acquired",
    "HILBENCH_PASSWORD": "The password of a desk board",
    "HILBENCH_WAIT": "The default of `--hil-wait`",
    "HILBENCH_PRIORITY": "The default of `--hil-priority`",
    "HILBENCH_LOCKS": "The folder of this host's [locks](../shared-lab.md)",
    "HILBENCH_HISTORY": "The default of `--hil-history`",
    "HILBENCH_COMMIT": "The default of `--hil-commit`",
    "HILBENCH_BRANCH": "The default of `--hil-branch`",
    "HILBENCH_BASELINE_BRANCH": "The default of `--hil-baseline-branch`",
    "HILBENCH_CI_LINK": "The default of `--hil-ci-link`",
    "HILBENCH_ALLURE": "The Allure program that `hilbench report` runs",
    "HILBENCH_CACHE": "The cache folder. By default, `hilbench` in `$XDG_CACHE_HOME` or `~/.cache`.",
    "HILBENCH_MIRROR": "The Debian mirror for `hilbench bundle` and `hilbench qemu build`",
    "HILBENCH_SUITE": "That mirror's release",
    "HILBENCH_KEYRING": "That mirror's signing keys",
    "HILBENCH_ROS_SETUP": "The setup script of the [ROS 2](../ros2.md) that virtual boards use",
    "HILBENCH_VIRTUAL_LAB": "The [virtual lab](../virtual-lab.md) that `hilbench virtual` commands use",
    "HILBENCH_MAX_OUTPUT": "The most output that the host takes from a run or a command. By default, 64 MiB.",
    "HILBENCH_DEBUG": "If set, the `hilbench` command shows the traceback of an error in hilbench itself",
    "HILBENCH_TRACE_EVENTS": "In a `Variant`'s `env`: how many events each [traced](../ros2-paths.md) process"
    " can buffer",
    "HILBENCH_BOARD": "Set by hilbench: the board's name, for a system's `install` commands",
    "HILBENCH_BISECT": "Set by hilbench for the commands that [`hilbench bisect`](../bisect.md) runs",
}
# Other parts of the package read these, so `Options` does not have them.
OTHER_TARGET_OPTIONS = {
    "power_meter": "The target of the instrument that measures the board's [power](../power.md)",
    "bundle": "A folder on the host with [tools for the board](../tools-on-the-board.md)",
    "ros_setup": "The setup script of the board's [ROS 2](../ros2.md)",
    "ros_prebuilt": "A folder on the host with a [build of the ROS 2 probe](../tools-on-the-board.md)",
}
PLACE_FILE_PARTS = {
    "An entry of `systems`": System,
    "A system's `expect`": Expectation,
    "A driver call in `install`": DriverCall,
    "The option `irq`": Wiring,
    "`irq.input` and `irq.output`": Line,
    "An entry of the file's `models`": BoardModel,
}


class _Parser:
    """Takes the calls that the plugin makes to pytest's parser."""

    def __init__(self):
        self.titles, self.options, self.settings = {}, defaultdict(list), []

    def getgroup(self, name, description=""):
        self.titles[name] = self.titles.get(name) or description
        return SimpleNamespace(addoption=lambda flag, **how: self.options[name].append((flag, how)))

    def addini(self, name, help, **_):
        self.settings.append((code(name), sentence(help)))


def parts():
    parser = _Parser()
    for module in (plugin, *map(import_module, plugin.pytest_plugins)):
        if hasattr(module, "pytest_addoption"):
            module.pytest_addoption(parser)
    yield "# Options"
    yield wrapped(
        """Look up an option of pytest, an environment variable or an option of a place file here. The options
        of the `hilbench` command are on [their own page](commands.md)."""
    )
    yield "## pytest options"
    yield "`pytest --help` prints the same text. Name the place file with labgrid's option `--lg-env FILE`."
    for name, options in parser.options.items():
        yield f"### {sentence(parser.titles[name] or name).rstrip('.')}"
        yield table(["Option", "Meaning"], [_row(flag, how) for flag, how in options])
    yield "## pytest settings"
    yield "Write these in `pytest.ini`, or in pytest's section of `pyproject.toml`."
    yield table(["Setting", "Meaning"], parser.settings)
    yield "## Environment variables"
    yield table(["Variable", "Meaning"], [(code(name), text) for name, text in VARIABLES.items()])
    yield "## A target's options"
    yield "Write these under a target's `options` in a [place file](../boards.md)."
    yield source.attribute_table("Option", source.fields(Options), source.yaml_literal)
    others = source.other_names(Options).items()
    yield wrapped(" ".join(f"{code(other)} is another name for {code(name)}." for other, name in others))
    yield "These options name another target or a path. None of them is required."
    yield table(["Option", "Meaning"], [(code(name), text) for name, text in OTHER_TARGET_OPTIONS.items()])
    for title, model in PLACE_FILE_PARTS.items():
        yield f"### {title}"
        yield (
            f"Its type is {code(model.__name__)} in the tables of this page."
            if model is not BoardModel
            else ""
        )
        yield source.attribute_table("Key", source.fields(model), source.yaml_literal)


def _row(flag, how):
    value = how.get("metavar") or "|".join(map(str, how.get("choices", ())))
    return code(f"{flag} {value}".strip()), sentence(how["help"].replace("%%", "%"))
