"""What the hooks in `hookspecs` are given."""

import pytest
from pydantic import Field, InstanceOf

from hilbench.report.judged_test import JudgedTest


class ReportedTest(JudgedTest):
    """One test's verdict and records, as the hooks receive them."""

    report: InstanceOf[pytest.TestReport] = Field(exclude=True, repr=False)
    """pytest's report of the test's teardown. pytest's own outputs have not read it yet."""
