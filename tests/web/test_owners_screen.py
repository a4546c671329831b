"""From the list of owners to a saved comparison, in a real browser."""

import pytest
from playwright.sync_api import expect

from tests.cli.test_owners import ALPHA, BETA, PATENTS
from tests.indexes import indexed
from tests.web.test_browser import check_layout, page, pytestmark, saved, site  # noqa: F401


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    indexed(path := tmp_path_factory.mktemp("owners") / "data", PATENTS)
    return path


def test_two_clicks_compare_two_owners_and_back_undoes_each(page, tmp_path):  # noqa: F811
    page.set_viewport_size({"width": 390, "height": 600})
    page.goto("/owners")
    page.get_by_role("link", name=ALPHA).click()
    expect(page.locator("h1")).to_have_text(f"The owners closest to {ALPHA}")
    page.get_by_role("link", name=BETA).click()
    expect(page.locator("h1")).to_have_text(f"{ALPHA} and {BETA}")
    expect(page.locator("h1")).to_be_in_viewport()
    check_layout(page)
    copy = saved(page, tmp_path)
    copy.locator(".compared button").last.click()
    expect(copy.locator(".filtered")).to_contain_text("of the 53 rows pass")
    page.go_back()
    expect(page.locator("h1")).to_have_text(f"The owners closest to {ALPHA}")
    page.fill("[name=other]", "Gamma")
    page.get_by_role("button", name="Show", exact=True).click()
    expect(page.locator("#error")).to_contain_text("nearest names are “Gamma Optics”")
