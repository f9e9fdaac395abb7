import pytest
from browsers import started


@pytest.fixture
def page(tmp_path):
    """Writes a model's report, and returns its HTML."""

    def written(model, *data, **named):
        model.report(tmp_path / "report.html", *data, **named)
        return (tmp_path / "report.html").read_text(encoding="utf-8")

    return written


@pytest.fixture(scope="session", params=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    with started(request.param, tmp_path_factory.mktemp(request.param)) as browser:
        yield browser


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a model's report. Any script error, or request for anything else, fails the test."""

    def open_report(model, *data, **screen):
        model.report(tmp_path / "report.html", *data)
        return browser.open(tmp_path / "report.html", **screen)

    browser.faults.clear()
    yield open_report
    assert not browser.run("() => performance.getEntriesByType('resource').map(own => own.name)")
    assert not browser.faults
