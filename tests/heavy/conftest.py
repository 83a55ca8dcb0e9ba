import pytest
from browsing import Page


@pytest.fixture(name="browser", scope="module", params=["chromium", "firefox-esr"])
def shared_browser(request):
    page = Page(request.param)
    yield page
    page.close()


@pytest.fixture(name="page")
def page_without_complaints(browser):
    yield browser
    assert browser.call("complaints") == []
