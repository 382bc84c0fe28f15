"""Headless Chromium, on pages that unknot has saved."""

import json
import os
import shutil

from harness.settings import TIMEOUT, unavailable

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--window-size=1280,1000",
]


class Browser:
    """A context manager."""

    def __init__(self, profile):
        chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
        try:
            from selenium import webdriver
            from selenium.webdriver.chrome.service import Service
        except ImportError:
            driver = None
        if not chromium or not driver:
            unavailable("chromium, chromium-driver and python3-selenium")
        options = webdriver.ChromeOptions()
        options.binary_location = chromium
        # As root, Chromium does not start with its sandbox.
        for flag in [*FLAGS, f"--user-data-dir={profile}"] + ["--no-sandbox"] * (os.geteuid() == 0):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        self.driver = webdriver.Chrome(service=Service(driver), options=options)
        self.driver.set_script_timeout(TIMEOUT)

    def open(self, page, *, scripts=True, scheme="light"):
        self.driver.get("about:blank")
        self.requests()
        self.complaints()
        self.driver.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": not scripts})
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        self.driver.get(page.as_uri())

    def requests(self):
        """The addresses that were asked for since the last call."""
        events = [json.loads(entry["message"])["message"] for entry in self.driver.get_log("performance")]
        sent = [event["params"] for event in events if event["method"] == "Network.requestWillBeSent"]
        return [each["request"]["url"] for each in sent if each["documentURL"].startswith("file:")]

    def complaints(self):
        """Errors of the script, and what the page's policy refused."""
        return [entry["message"] for entry in self.driver.get_log("browser")]

    def evaluate(self, expression, *arguments):
        return self.driver.execute_script(f"return {expression}", *arguments)

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def click(self, selector):
        element = self.find(selector)
        self.evaluate("arguments[0].scrollIntoView({block: 'center'})", element)
        element.click()

    def press(self, *keys):
        self.driver.switch_to.active_element.send_keys(*keys)

    def texts(self, selector):
        """Of all such elements, seen or not."""
        return self.evaluate("[...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector)

    def seen(self, selector):
        """The texts of those that are neither hidden nor in a closed fold."""
        visible = "[...document.querySelectorAll(arguments[0])].filter(e => e.checkVisibility())"
        return self.evaluate(f"{visible}.map(e => e.textContent)", selector)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.driver.quit()
