"""What the hooks in `hookspecs` are given."""

import pytest
from pydantic import Field, InstanceOf

from hilbench.report.judged_test import JudgedTest


class ReportedTest(JudgedTest):
    report: InstanceOf[pytest.TestReport] = Field(exclude=True, repr=False)
    """pytest's report of the test's teardown. pytest's own outputs have not read it yet."""
