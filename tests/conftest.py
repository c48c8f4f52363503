import pytest

from tests import forked
from tests.servers import quick
from tests.site import Site

_SLOW_FILES = {
    "test_scans.py",  # Tesseract.
    "test_dependencies.py",  # Tesseract.
    "test_children.py",  # Its children start a program from the PATH.
    "test_stored.py",  # It uses one fixed folder, which may be another user's.
}


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="only the tests that need no root, server or browser")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: it needs an outside program or takes long, so --quick leaves it out")
    if config.option.quick:
        quick.begin()
    else:
        forked.begin()


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") or "browser" in item.fixturenames or item.path.name in _SLOW_FILES:
        quick.leave_out()


def pytest_report_teststatus(report):
    return ("deselected", "", "LEFT OUT") if report.skipped and quick.REASON in str(report.longrepr) else None


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path / "site")
    yield site
    for child in site.children:
        print(*child.process.args[1:], child.output(), sep="\n")
    site.close()
