"""Plays a made-up week of sessions in four projects, ending at this minute, for `demo --ui` to show."""

from collections.abc import Callable
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from ...events.system.clock import now, to_iso
from ...events.system.home import Home
from ...hooks.brain.workspace import CORE_FILES
from . import stories
from .agent import Agent, edit, grep, read, run
from .codex_agent import CodexAgent
from .stage import PastStage, Stage, make_project

_CHECKS = {
    "storefront": ("pytest -q", "148 passed in 6.02s", "FAILED tests/test_{}.py\n1 failed, 147 passed in 6.11s"),
    "billing-api": ("npm test", "Tests: 214 passed, 214 total", "FAIL test/{}.test.ts\nTests: 1 failed, 213 passed"),
    "warehouse": ("dbt build", "Done. PASS=61 ERROR=0", "Failure in test unique_{}_id\nDone. PASS=60 ERROR=1"),
}
_MISSING_PACKAGE = "Compilation Error: the package dbt_utils is listed in packages.yml, but is not installed"
_HOMEOSTASIS = """MINDSET: {mode: builder, caution: high, focus: shipments}
REFLEXES:
  sensory: [".env", "secrets/**"]
  motor: ["migrations/**"]
  inhibition: ["drop database"]
"""
_VITALS = """schema_version: 1
generated_at: "{at}"
brain_vitals: {{last_scan_at: "{at}", md_files: {files}, md_lines: {lines}, md_bytes: {size}}}
chemical_state: {{inflammation: {inflammation}, cortisol: 0, mode: rest_digest}}
gates: {{block_new_features: false, require_wbc: []}}
"""


class Chore(NamedTuple):
    """Plays an ordinary session, in which the agent looks around, changes a line, runs the tests and commits."""

    request: str
    path: str
    old: str
    new: str
    summary: str

    def __call__(self, agent: Agent) -> None:
        command, passed, failed = _CHECKS[agent.project.name]
        file, chance = Path(self.path), agent.chance
        others = [str(file.with_stem(stem)) for stem in ("config", "models", "helpers", "errors", "types")]
        agent.prompt(self.request)
        agent.do(grep(file.stem, self.path, *chance.sample(others, 2)), read(self.path))
        for other in chance.sample(others, chance.randint(1, 5)):
            agent.do(read(other))
        if agent.project.name == "warehouse":
            agent.do(run(command, _MISSING_PACKAGE, 2, fails=True), run("dbt deps", "Installed dbt_utils", 3))
            agent.do(run(command, passed, 7))
        elif chance.random() < 0.6:
            agent.do(run(command, failed.format(file.stem), 7, fails=True))
        agent.do(edit(self.path, self.old, self.new, chance.randint(10, 120)))
        agent.do(run(command, passed, 7))
        agent.stop(f"{self.summary}. The tests pass. Shall I commit?")
        if agent.project.name == "storefront":
            agent.prompt("No, you forgot the changelog. Always add an entry to the changelog.")
            agent.do(edit("CHANGELOG.md", "## Unreleased", f"## Unreleased\n- {self.summary}, for the next release", 3))
            agent.stop("I added the entry. Shall I commit?")
        agent.prompt(chance.choice(("Looks right. Commit it.", "Thanks, please commit that.", "yes", "Ship it.")))
        agent.do(run("git diff --stat", f" {self.path} | 2 +-"))
        agent.do(run(f'git commit -am "{self.summary}"', "1 file changed")._replace(needs_approval=True))
        agent.stop("Committed.")
        agent.end()


_SEARCH = Chore(
    "Product search ignores accents: 'creme' should find 'crème'.",
    *("shop/search.py", "needle = query.lower()", "needle = strip_accents(query).casefold()", "Ignore accents"),
)
_VAT = Chore(
    "Show the customer's VAT number on EU invoices.",
    *("src/invoices.ts", "[name, address]", "[name, address, vatNumber]", "Print VAT numbers on invoices"),
)
_ORDERS = Chore(
    "The daily orders model counts refunded orders twice. Fix the join.",
    *("models/orders.sql", "left join refunds r", "left join latest_refund r", "Count a refunded order once"),
)
_LISTING = Chore(
    "The category page makes one query for each product. Get it down to two.",
    *("shop/listing.py", "Product.objects.all()", 'Product.objects.prefetch_related("images")', "Prefetch images"),
)
_LIMITS = Chore(
    "Send a Retry-After header when a client hits the rate limit.",
    *("src/limits.ts", "res.status(429)", 'res.status(429).set("Retry-After", wait)', "Send Retry-After"),
)
_STOCK = Chore(
    "Make the stock snapshot incremental; the full rebuild takes 40 minutes.",
    *("models/stock.sql", "materialized='table'", "materialized='incremental'", "Build stock incrementally"),
)
_RETURNS = Chore(
    "Report returns in the warehouse's local time, not UTC.",
    *("models/returns.sql", "date(returned_at)", "date(returned_at at time zone w.zone)", "Date returns locally"),
)
_IMAGES = Chore(
    "Serve product images as WebP where the browser accepts it.",
    *("shop/images.py", 'format = "jpeg"', 'format = "webp" if accepts_webp(request) else "jpeg"', "Serve WebP"),
)


class Scheduled(NamedTuple):
    days_ago: int
    hour: float
    """The hour of that day. For today it is the number of hours from now, so that those sessions are still live."""
    project: str
    branch: str
    story: Chore | Callable[[Agent], None]
    agent: type[Agent] = Agent


_WEEK = (
    Scheduled(6, 9.4, "storefront", "search-accents", _SEARCH),
    Scheduled(6, 14.1, "warehouse", "main", _ORDERS),
    Scheduled(5, 10.7, "billing-api", "invoice-vat", _VAT),
    Scheduled(4, 9.1, "storefront", "faster-listing", _LISTING),
    Scheduled(4, 15.6, "warehouse", "main", _STOCK),
    Scheduled(3, 11.3, "billing-api", "retry-after", _LIMITS),
    Scheduled(3, 16.2, "warehouse", "main", stories.guarded_migration),
    Scheduled(2, 10.2, "storefront", "fix/discount-rounding", stories.rounding_bug),
    Scheduled(2, 13.8, "storefront", "webp", _IMAGES),
    Scheduled(1, 9.9, "warehouse", "main", _RETURNS),
    Scheduled(1, 14.5, "billing-api", "fix/flaky-webhooks", stories.stuck_on_redis),
    Scheduled(1, 16.4, "billing-api", "charge-once", stories.planned_first),
    Scheduled(1, 17.6, "billing-api", "main", stories.checking_dependencies, CodexAgent),
    Scheduled(0, -0.08, "storefront", "saved-carts", stories.waiting_for_an_answer),
    Scheduled(0, -0.07, "billing-api", "sdk-14", stories.still_working),
)


def play_week(user: Path, home: Home, progress: Callable[[int, int], None]) -> None:
    present = datetime.now()
    midnight = present.replace(hour=0, minute=0, second=0, microsecond=0)
    stage = PastStage(home)
    with stage.clock():
        for number, (days_ago, hour, name, branch, story, agent) in enumerate(_WEEK):
            progress(number, len(_WEEK))
            stage.moment = ((midnight if days_ago else present) + timedelta(-days_ago, hours=hour)).timestamp()
            project = make_project(user, name, branch)
            if name == "warehouse":
                _grow_brain(project / "_brain_v1", 1700 + 160 * number)
            story(agent(stage, project, f"{name} {number}", "claude-sonnet-5-5" if number % 3 else "claude-opus-5-5"))
            if story is _VAT:
                stage.go_without_hooks(hours=5)
        stage.catch_up()
    stories.script_gone_wrong(Agent(Stage(home), make_project(user, "till", "rename-cents"), "rename"))


def _grow_brain(brain: Path, lines: int) -> None:
    for name in CORE_FILES:
        (brain / name).parent.mkdir(parents=True, exist_ok=True)
        (brain / name).touch()
    (brain / "homeostasis.yaml").write_text(_HOMEOSTASIS)
    counts = {"files": lines // 90, "lines": lines, "size": lines * 58, "inflammation": int(lines > 2500)}
    (brain / "4_evolution" / "vitals.yaml").write_text(_VITALS.format(at=to_iso(now()), **counts))
