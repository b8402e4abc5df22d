"""The scripts in Firefox, which Playwright can drive only in a build of its own."""

import socket
import subprocess

import pytest
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette

from benchmarks.dashboard import dashboard, record_session
from tests.hosts import Claude
from tests.support import wait_for


@pytest.fixture
def firefox(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (profile := tmp_path / "firefox").mkdir()
    (profile / "user.js").write_text(f'user_pref("marionette.port", {port});')
    command = ["firefox-esr", "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, env={"HOME": str(profile), "PATH": "/usr/bin:/bin"}) as process:
        try:
            driver = Marionette("127.0.0.1", port)
            driver.start_session(timeout=120)
            yield driver
            driver.delete_session()
        finally:
            process.terminate()


def test_filters_keys_search_and_live_updates_work(machine, firefox):
    def shows(selector, words):
        script = "return document.readyState === 'complete' && document.querySelector(arguments[0])?.textContent || ''"
        # A script that a navigation cuts short returns None.
        assert wait_for(lambda: words in (firefox.execute_script(script, [selector]) or ""))

    def press(keys):
        firefox.actions.sequence("key", "keyboard").send_keys(keys).perform()

    record_session(machine.create().home, 300)
    with dashboard(machine.env) as link:
        firefox.navigate(link("/sessions"))
        shows("#connection", "Live")
        Claude(machine, "live").prompt("Set up storage")
        shows("#results", "Set up storage")
        press("/number 150")
        shows(".hit", "problem number 150")
        press(f"{Keys.ESCAPE}j{Keys.RETURN}")
        shows(".step[aria-current]", "problem number 150")
        press("p")
        shows(".step[aria-current]", "problem number 175")
        press(f"/problem number 275{Keys.RETURN}")
        shows("#identity", "problem number 275")
        press(f"{Keys.ESCAPE}6")
        shows("#trend", "By week")
