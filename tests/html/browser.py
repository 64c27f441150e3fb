"""One browser for all tests, and a base class that makes pages and reads them."""

import atexit
import functools
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

from selenium import webdriver
from selenium.webdriver.chrome.service import Service as ChromiumService
from selenium.webdriver.common.by import By
from selenium.webdriver.firefox.service import Service as FirefoxService
from selenium.webdriver.remote.webelement import WebElement

FOLDER = Path(tempfile.mkdtemp())
atexit.register(shutil.rmtree, FOLDER)


def on_path(name: str) -> str:
    program = shutil.which(name)
    assert program, f"{name} is not installed"
    return program


def firefox() -> Any:
    options: Any = webdriver.FirefoxOptions()
    options.add_argument("-headless")
    options.set_preference("network.dns.disabled", True)
    options.set_preference("general.smoothScroll", False)
    return webdriver.Firefox(options=options,
                             service=FirefoxService(on_path("geckodriver"), log_path=os.devnull))


def chromium() -> Any:
    options: Any = webdriver.ChromeOptions()
    options.binary_location = os.environ.get("CHROMIUM") or shutil.which("chromium")
    for flag in ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
                 "--disable-background-networking", "--disable-component-update",
                 "--host-resolver-rules=MAP * ~NOTFOUND", "--disable-smooth-scrolling"]:
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # The sandbox cannot start as root.
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    return webdriver.Chrome(options=options, service=ChromiumService(on_path("chromedriver")))


def wait_until_drawn(driver: Any, then_milliseconds: int = 0) -> None:
    driver.execute_script("""return new Promise(function look(done) {
        if (document.querySelector('[aria-busy="true"]')) setTimeout(look, 5, done);
        else requestAnimationFrame(() => setTimeout(done, %d));
    })""" % then_milliseconds)


@functools.cache
def browser() -> Any:
    driver = firefox() if os.environ.get("BROWSER") == "firefox" else chromium()
    atexit.register(driver.quit)
    return driver


def write(name: str, text: str) -> str:
    (FOLDER / name).write_text(text)
    return name


def output_of(*command: str) -> str:
    return subprocess.run(command, cwd=FOLDER, stdout=subprocess.PIPE, text=True, check=True).stdout


def takt(*arguments: str) -> str:
    return output_of(os.environ["TAKT"], *arguments)


class PageTest(unittest.TestCase):
    def open(self, page: str, address: str = "", width: int = 1440) -> None:
        browser().set_window_size(width, 900)
        browser().get("about:blank")
        browser().get((FOLDER / page).as_uri() + address)
        self.settle()

    def tearDown(self) -> None:
        if browser().name != "firefox":  # Its driver gives no log.
            self.assertEqual(browser().get_log("browser"), [])
        self.assertEqual(self.value("performance.getEntriesByType('resource').length"), 0)

    def settle(self) -> None:
        """Waits until the page has drawn the open entry, and saved its place."""
        wait_until_drawn(browser(), then_milliseconds=200)

    def value(self, expression: str) -> Any:
        return browser().execute_script(f"return {expression}")

    def all(self, selector: str) -> list[WebElement]:
        return list(browser().find_elements(By.CSS_SELECTOR, selector))

    def texts(self, selector: str) -> list[str]:
        return list(browser().execute_script(
            "return [...document.querySelectorAll(arguments[0])].map((one) => one.textContent)",
            selector))

    def text(self, selector: str) -> str:
        return self.texts(selector)[0]

    def click(self, selector: str, index: int = 0) -> None:
        self.all(selector)[index].click()
        self.settle()

    def press(self, *keys: str) -> None:
        for key in keys:
            browser().switch_to.active_element.send_keys(key)
        self.settle()

    def filtered(self, words: str) -> list[str]:
        self.value("document.activeElement.blur()")
        self.press("/", words)
        return self.texts(".entry .name")

    def assert_fits(self) -> None:
        for box in ["document.documentElement", "document.querySelector('main')"]:
            self.assertLessEqual(self.value(f"{box}.scrollWidth"), self.value(f"{box}.clientWidth"))
