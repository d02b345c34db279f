import signal

import pytest

from cmake_project import CMakeProject
from project import ROOT, TRUEDEP, Project

TEST_TIMEOUT_SECONDS = 900


def pytest_addoption(parser):
    parser.addoption("--sanitized", action="store_true",
                     help="TRUEDEP is built with ASan and UBSan; a report from any process fails the test")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: excluded from `make test-quick`")
    config.addinivalue_line("markers", "slow_except_first: every parameter set except the first is slow")
    if config.getoption("sanitized") and b"__asan_init" not in TRUEDEP.read_bytes():
        raise pytest.UsageError(f"--sanitized is given, but {TRUEDEP} is not built with ASan")
    reset_signals()


def reset_signals():
    """nohup and background jobs ignore or block signals, which every child would inherit."""
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2,
                   signal.SIGALRM, signal.SIGCHLD):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler if number == signal.SIGINT else signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])


def pytest_collection_modifyitems(items):
    seen_functions = set()
    for item in items:
        item.add_marker(pytest.mark.timeout(TEST_TIMEOUT_SECONDS))
        if item.get_closest_marker("slow_except_first") and item.function in seen_functions:
            item.add_marker(pytest.mark.slow)
        seen_functions.add(item.function)


@pytest.fixture(autouse=True)
def check_sanitizer_reports(request, tmp_path_factory, monkeypatch):
    """Sends reports to files, because tests and build tools often discard a process's stderr and exit status."""
    if not request.config.getoption("sanitized"):
        yield
        return
    report_directory = tmp_path_factory.mktemp("sanitizer-reports")
    monkeypatch.setenv("ASAN_OPTIONS", f"log_path={report_directory}/report")
    monkeypatch.setenv("UBSAN_OPTIONS", f"log_path={report_directory}/report:print_stacktrace=1")
    monkeypatch.setenv("LSAN_OPTIONS", f"suppressions='{ROOT}/tests/e2e/lsan-suppressions.txt':print_suppressions=0")
    yield
    if reports := [path.read_text(errors="replace") for path in report_directory.iterdir()]:
        pytest.fail("\n".join(reports), pytrace=False)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture
def cmake(tmp_path, generator):
    return CMakeProject(tmp_path, generator)
