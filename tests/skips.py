"""A pytest plugin: where the variable CI is set, a skip is a failure.

So a package or program that failed to install cannot pass as a green run.
"""

import os

import pytest

# The reasons that name what a machine cannot install. rpart's results are GPL, and kept apart.
ALLOWED = {
    "needs Linux",
    "needs POSIX",
    "needs Windows",
    "needs MySQL's own server, in SAPWOOD_MYSQLD or on the PATH",  # .ci/run says if it lacks it
    "needs rpart's results in SAPWOOD_RPART_DIR",
}


def judge(report):
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        path, line, reason = report.longrepr
        reason = reason.removeprefix("Skipped: ")
        if reason not in ALLOWED:
            report.outcome = "failed"
            report.longrepr = f"{path}:{line}: CI is set, so this may not be skipped: {reason}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return judge((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return judge((yield))
