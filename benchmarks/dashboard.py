"""Whether a 10,000-step session opens and scrubs as fast as a 100-step one.

    python -m benchmarks.dashboard

Each time is taken in Chromium, up to the frame that shows the step and its side panel. Without a `chromium` on PATH,
only the server's replies are timed.
"""

import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hookledger.events.sources.reader import HOOK
from hookledger.events.store.envelope import Draft
from hookledger.events.store.log import seal
from hookledger.events.system.clock import now
from hookledger.events.system.home import Home
from hookledger.events.system.keys import new_key
from hookledger.migrations import open_log

SIZES = (100, 10_000)
ROUNDS = 15
_WITHOUT_PROXY = urllib.request.build_opener(urllib.request.ProxyHandler({}))
QUIET_CHROMIUM = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]

_UNTIL_SHOWN = """async (index) => {
  const shown = (selector) => document.querySelector(`${selector}[data-step="${index}"]`);
  const tick = () => new Promise((wake) => setTimeout(wake, 1));
  while (!shown("#state") || !shown(".step[aria-current]")) await tick();
  await new Promise(requestAnimationFrame).then(tick);
  return performance.now();
}"""
_SCRUB = f"""async (index) => {{
  const began = performance.now();
  Object.assign(document.getElementById("scrubber"), {{ value: index }}).dispatchEvent(new Event("input"));
  return (await ({_UNTIL_SHOWN})(index)) - began;
}}"""

Timers = dict[str, Callable[[int, int], float]]
"""By name, what takes a session's size and a step index, and gives milliseconds."""


def payloads(steps: int) -> Iterator[dict[str, Any]]:
    """One hook for each step: a prompt in 25, and among the calls reads, edits, and tests of which some fail."""
    for index in range(steps):
        path = f"/home/dev/app/module_{index // 25 % 40}.py"
        call = {"hook_event_name": "PostToolUse", "tool_use_id": f"toolu_{steps}_{index}", "duration_ms": 20}
        if index % 25 == 0:
            yield {"hook_event_name": "UserPromptSubmit", "prompt": f"Please fix problem number {index} in {path}"}
        elif index % 3 == 0:
            yield {**call, "tool_name": "Read", "tool_input": {"file_path": path, "offset": index}}
        elif index % 3 == 1:
            change = {"file_path": path, "old_string": f"limit = {index}", "new_string": f"limit = {index + 3}"}
            yield {**call, "tool_name": "Edit", "tool_input": change}
        else:
            failure = {"hook_event_name": "PostToolUseFailure", "error": f"Exit code 1\nFAILED test_{index}"}
            result = failure if index % 7 == 0 else {"tool_response": {"stdout": "12 passed\n" * 10}}
            yield {**call, "tool_name": "Bash", "tool_input": {"command": "pytest -q"}, **result}


def record_session(home: Home, steps: int) -> None:
    """It is named `steps-N`."""
    place, began = {"session_id": f"steps-{steps}", "cwd": f"/home/dev/app-{steps}"}, now() - steps * 5_000_000
    drafts = (
        Draft(HOOK, new_key(), began + index * 5_000_000, {**place, **payload}, {})
        for index, payload in enumerate(payloads(steps))
    )
    with open_log(home) as log:
        for draft in drafts:
            log.append_new([seal(draft)])


@contextmanager
def dashboard(environment: dict[str, str], *arguments: str) -> Iterator[Callable[[str], str]]:
    """Runs `hookledger ui`, and yields what turns a path into a link."""
    command = [str(Path(sys.executable).with_name("hookledger")), "ui", "--no-open", "--port", "0", *arguments]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            assert server.stdout
            address, token = server.stdout.readline().decode().strip().split("/?")
            yield lambda path: f"{address}{path}{'&' if '?' in path else '?'}{token}"
        finally:
            server.terminate()


def read_page(address: str) -> bytes:
    with _WITHOUT_PROXY.open(address) as reply:
        return bytes(reply.read())


def server_timers(link: Callable[[str], str]) -> Timers:
    def fetch(*paths: str) -> float:
        began = time.perf_counter()
        for path in paths:
            read_page(link(path))
        return (time.perf_counter() - began) * 1000

    return {
        "server: open": lambda size, index: fetch(f"/replay?session=steps-{size}&step={index}"),
        "server: scrub": lambda size, index: fetch(
            f"/replay/state?session=steps-{size}&step={index}",
            f"/replay/steps?session=steps-{size}&first={min(index, size - 60)}",
        ),
    }


@contextmanager
def browser_timers(link: Callable[[str], str]) -> Iterator[Timers]:
    if not (chromium := shutil.which("chromium")):
        yield {}
        return
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=QUIET_CHROMIUM).new_page()

        def open_at(size: int, index: int) -> float:
            page.goto(link(f"/replay?session=steps-{size}&step={index}"))
            return float(page.evaluate(_UNTIL_SHOWN, index))

        def scrub(size: int, start: int, index: int) -> float:
            open_at(size, start)
            page.wait_for_timeout(200)
            return float(page.evaluate(_SCRUB, index))

        yield {
            "open": open_at,
            "scrub half the session": lambda size, index: scrub(size, (index + size // 2) % size, index),
            "scrub one step": lambda size, index: scrub(size, index - 1, index),
        }


def measure() -> dict[str, dict[str, float]]:
    """For each action, the median milliseconds at each size, and their ratio."""
    chance, results = random.Random(1), {}
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Path(folder, "ledger"))
        for size in SIZES:
            record_session(home, size)
        environment = {"PATH": os.environ["PATH"], "HOME": folder, "HOOKLEDGER_HOME": home.folder}
        with dashboard(environment) as link, browser_timers(link) as in_browser:
            for name, timer in (in_browser | server_timers(link)).items():
                rounds = [[timer(size, chance.randrange(1, size)) for size in SIZES] for _ in range(ROUNDS)]
                short, long = map(statistics.median, zip(*rounds, strict=True))
                results[name] = {
                    "short_ms": round(short, 1),
                    "long_ms": round(long, 1),
                    "ratio": round(long / short, 2),
                }
    return results


def main() -> None:
    print(f"| Replay | {SIZES[0]:,} steps, ms | {SIZES[1]:,} steps, ms | Ratio |\n|---|---|---|---|")
    for name, row in measure().items():
        print(f"| {name} | {row['short_ms']} | {row['long_ms']} | {row['ratio']} |")


if __name__ == "__main__":
    main()
