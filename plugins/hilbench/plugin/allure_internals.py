"""All that hilbench uses of allure-pytest beyond the module `allure`. Each part has a test of its own."""

import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

RESULT_MODULE = "allure_commons.model2"
"""Its objects hold a result's text."""
_WRITING_HOOKS = ("report_result", "report_container", "report_attached_file", "report_attached_data")


def is_loaded(config: pytest.Config) -> bool:
    return hasattr(config.option, "allure_report_dir")


def results_folder(config: pytest.Config) -> str | None:
    """--alluredir."""
    return config.getoption("allure_report_dir", None) or None


def wipes_folder(config: pytest.Config) -> bool:
    """--clean-alluredir."""
    return bool(config.option.clean_alluredir)


def write_to(config: pytest.Config, folder: str | None) -> None:
    """Allure will not wipe the folder. Only a `pytest_configure` that is marked tryfirst comes in time."""
    config.option.allure_report_dir, config.option.clean_alluredir = folder, False


def file_writers() -> list[Any]:
    """The hook implementations that write into the folder."""
    from allure_commons import plugin_manager

    return [each for name in _WRITING_HOOKS for each in getattr(plugin_manager.hook, name).get_hookimpls()]


def edit_output(
    config: pytest.Config, edit_result: Callable[[Any], object], edit_attachment: Callable[[Path], object]
) -> None:
    """Calls the first for each result before it is written, and the second for each attachment after."""
    from allure_commons import hookimpl, plugin_manager

    folder = Path(results_folder(config) or "").absolute()

    class OutputEditor:
        @hookimpl(tryfirst=True)
        def report_result(self, result: object) -> None:
            edit_result(result)

        @hookimpl(tryfirst=True)
        def report_container(self, container: object) -> None:
            edit_result(container)

        @hookimpl(trylast=True)
        def report_attached_data(self, file_name: str) -> None:
            edit_attachment(folder / file_name)

        report_attached_file = report_attached_data

    editor = OutputEditor()
    plugin_manager.register(editor)
    config.add_cleanup(lambda: plugin_manager.unregister(editor))


def report_broken(nodeid: str, name: str, cause: str, label: tuple[str, str]) -> None:
    """For a test whose worker died: the plugin writes a result only there, once the test has ended."""
    import allure_commons
    from allure_commons import model2
    from allure_commons.utils import md5

    now = round(time.time() * 1000)
    module = nodeid.partition("::")[0].removesuffix(".py").replace("/", ".")
    result = model2.TestResult(
        uuid=str(uuid.uuid4()),
        name=name,
        fullName=f"{module}#{name.partition('[')[0]}",
        historyId=md5(nodeid),
        status=model2.Status.BROKEN,
        statusDetails=model2.StatusDetails(message=f"Invalid measurement: {cause}"),
        labels=[model2.Label("suite", module.rpartition(".")[2]), model2.Label(*label)],
        start=now,
        stop=now,
    )
    allure_commons.plugin_manager.hook.report_result(result=result)
