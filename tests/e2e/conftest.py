import os
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.dashboard import QUIET_CHROMIUM
from tests.e2e.scripted_client import find_client
from tests.e2e.team.postgres import own_cluster


@pytest.fixture(scope="session")
def client():
    """The real Claude Code client, which `make e2e` fetches."""
    return find_client(Path(os.environ["HOOKLEDGER_TEST_CLIENT"]).resolve())


@pytest.fixture(scope="session")
def cluster():
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("PG")]:
            patch.delenv(name)
        with own_cluster() as started:
            yield started


@pytest.fixture
def installed(new_machine, client):
    """A machine after `hookledger init`. Run the client in `installed.project`, with `installed.user` as its home."""
    machine = new_machine(worker=True)
    machine.run("init", "--host", "claude", env={"PATH": f"{client.parent}:/usr/bin:/bin"})
    return machine


@pytest.fixture(scope="session")
def accepted_by_go(tmp_path_factory):
    """Whether a verifier that shares no code with Hookledger accepts a checkpoint or proof of these events."""
    folder = tmp_path_factory.mktemp("tlog")
    environment = {"PATH": "/usr/bin", "HOME": str(folder), "GO111MODULE": "off", "GOPATH": "/usr/share/gocode"}
    subprocess.run(
        ["go", "build", "-o", folder / "tlog", Path(__file__).parent / "tlog/main.go"], env=environment, check=True
    )

    def accepts(text, key, events, *witness):
        (folder / "file").write_text(text)
        (folder / "hashes").write_text("\n".join(event["chain_hash"] for event in events))
        return subprocess.run([folder / "tlog", folder / "file", key, folder / "hashes", *witness]).returncode == 0

    return accepts


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=30_000)
    assert shutil.which("chromium"), "these tests need `chromium` on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET_CHROMIUM)


@pytest.fixture
def page(browser):
    """No test may cause a script error, break the security policy, or reach for anything but the dashboard."""
    page, faults = browser.new_page(), []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    page.on("request", lambda sent: sent.url.startswith(("http://127.0.0.1:", "file:")) or faults.append(sent.url))
    yield page
    page.close()
    assert faults == []
