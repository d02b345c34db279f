"""The HTML report, in headless Chromium."""
import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

from audit_project import run_audit, write_build, write_ninja_file

MARKUP_NAME = "<img src=x onerror=document.title=1><!--<script>"


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    flags = ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking",
             "disable-component-update", "disable-sync", "window-size=1280,900"]
    for flag in flags + ["no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        yield driver


def open_report(browser, project):
    run_audit(project, ". --html ../page.html")
    browser.get((project.root / "page.html").as_uri())
    assert browser.get_log("browser") == []


def find_element(browser, selector):
    return browser.find_element(By.CSS_SELECTOR, selector)


def read_rows(browser, parent):
    return [[cell.text for cell in row.find_elements(By.TAG_NAME, "td")]
            for row in browser.find_elements(By.CSS_SELECTOR, f"{parent} tbody tr")]


@pytest.mark.slow
def test_the_keyboard_navigates_from_a_finding_to_its_step_and_file(browser, project):
    project.write({f"d/{MARKUP_NAME}": "x"})
    write_build(project, "ninja", [("broad", "~/a ~/b", "cat ~/a > broad"), ("later", "broad", "cp broad later"),
                                   ("stale", "~/a", "cat ~/a ~/b ~/d/* > stale"),
                                   ("good", "~/b", "cp ~/b good")])
    open_report(browser, project)
    assert browser.title == "truedep audit" and not browser.find_elements(By.TAG_NAME, "img")
    assert f"d/{MARKUP_NAME}" in [row[2] for row in read_rows(browser, "#findings")]

    find_element(browser, "#finding-text").send_keys("BROAD")
    assert [row[:3] for row in read_rows(browser, "#findings")] == [["unused-input", "broad", "b"]]
    step_link, file_link = browser.find_elements(By.CSS_SELECTOR, "#findings td button")
    step_link.send_keys(Keys.ENTER)
    assert browser.switch_to.active_element.get_attribute("id") == "step-detail"
    assert read_rows(browser, "#step-detail") == [["b", "yes", "no", "unused-input"], ["a", "yes", "yes", "fine"]]
    file_link.send_keys(Keys.ENTER)
    assert {row[0]: row[2] for row in read_rows(browser, "#edit-detail")} == {
        "stale": "left stale", "broad": "rebuilt for nothing", "later": "rebuilt for nothing",
        "good": "rebuilt, as it should be"}
    assert browser.find_elements(By.CSS_SELECTOR, "#timeline rect.critical")


@pytest.mark.slow
def test_twenty_thousand_findings_are_sorted_and_paged(browser, project):
    project.write({f"defs/{i:03}.td": "x" for i in range(201)})
    everything = " ".join(f"../src/defs/{i:03}.td" for i in range(201))
    write_ninja_file(project, "".join(f"build o{i:02}: run {everything}\n  line = cp ../src/defs/000.td o{i:02}\n"
                                      for i in range(100)))
    open_report(browser, project)
    assert "defs/*.td" in find_element(browser, "#cause-list h3").text
    assert find_element(browser, "#findings .pager span").text == "1–15 of 20,000 rows"
    assert len(browser.find_elements(By.CSS_SELECTOR, "*")) < 3000

    by_file = find_element(browser, "#findings th:nth-child(3) button")
    by_file.send_keys(Keys.ENTER)
    assert read_rows(browser, "#findings")[0][2] == "defs/001.td"
    by_file.send_keys(Keys.ENTER)
    assert read_rows(browser, "#findings")[0][2] == "defs/200.td"
    find_element(browser, "#findings .pager button:nth-child(2)").send_keys(Keys.ENTER)
    assert find_element(browser, "#findings .pager span").text == "16–30 of 20,000 rows"


def test_a_clean_build_in_both_colour_schemes(browser, project):
    write_build(project, "make", [("x", "~/a", "cp ~/a x")])
    open_report(browser, project)
    assert "no fault" in find_element(browser, "#causes").text
    for scheme, background in ("dark", "rgba(18, 21, 26, 1)"), ("light", "rgba(246, 247, 249, 1)"):
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia",
                                {"features": [{"name": "prefers-color-scheme", "value": scheme}]})
        assert find_element(browser, "body").value_of_css_property("background-color") == background
