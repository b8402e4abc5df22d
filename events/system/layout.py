"""Lists every file in a ledger's folder, with its module and what erasing data does to it, and orders the locks.

A row names the start of a path, so `log.db` also covers `log.db-wal`, and a folder covers what is in it. Where two rows
fit, the longer one counts. To add a file, add a row here and use its name. The tests fail on a file without a row.
"""

# What an erasure does to a file.
LEAVE = "leave"
"""It holds no recorded text."""
REWRITE = "rewrite"
"""It is one of the two databases. The erased events are taken out, and the file is written anew."""
ERASE_WITHIN = "erase within"
"""It is another log, and may hold the only copy of some events. It is searched and rewritten like the log itself."""
TAKE_IN = "take in"
"""It holds events on their way to the log. They are stored first, and then erased like any other."""
DELETE = "delete"
"""It may quote recorded text, and nothing is lost with it."""
DELETE_UNLESS_ROUTINE = "delete unless routine"
"""It is the last good copy of a file that may now be broken, so any erasure but the daily retention deletes it."""
DELETE_IF_NAMED = "delete if named"
"""It is worth keeping, so `forget` searches it, and deletes it only if it holds what is being forgotten."""
DELETE_UNLESS_NEEDED = "delete unless needed"
"""It belongs to the copies of working files. `copies/removing.py` deletes those that no remaining event names."""

ROWS: dict[str, tuple[str, str]] = {}
"""Maps the start of a path to the module that owns the file, and to what an erasure does to it."""


def _row(name: str, owner: str, on_erasure: str = LEAVE) -> str:
    ROWS[name] = owner, on_erasure
    return name


LOG = _row("log.db", "events.store.log", REWRITE)
VIEWS = _row("views.db", "projections.views_file", REWRITE)
CONFIG = _row("config.toml", "events.config.tables")
DAMAGED = _row("damaged", "events.store.log_file")
HIGH_WATER = _row("high-water", "events.store.high_water")
MISSED = _row("missed", "hooks.background.conditions")
ERASING = _row("erasing", "projections.ledger.erasing")
ERASURES = _row("erasures.jsonl", "events.erasing.kept_outside")
STAGING = _row("staging-", "projections.ledger.backups", DELETE)

KEYS = _row("keys", "events.proofs.keys")
TWIN_SALT = _row("twin-salt", "hooks.hosts.requests", DELETE)

BACKUPS = _row("backups", "commands.setup.host_settings", DELETE_IF_NAMED)
REPLACED_LOG = _row("backups/replaced-", "projections.ledger.backups", ERASE_WITHIN)
ORPHANED_WAL = _row("backups/orphan-", "migrations.upgrade", ERASE_WITHIN)
LOG_BEFORE_UPGRADE = _row("backups/before-upgrade-", "migrations.upgrade", DELETE)

SPOOL = _row("spool", "events.store.spool", TAKE_IN)
RUN = _row("run", "hooks.worker.slots", TAKE_IN)

COPIES = _row("copies", "events.copies.store", DELETE_UNLESS_NEEDED)

BOOKMARKS = _row("bookmarks", "events.importing.read_so_far", DELETE_IF_NAMED)
TAILS = _row("tails.json", "events.importing.transcript_tails", DELETE_IF_NAMED)
PACKED_SO_FAR = _row("packed.json", "events.store.packing")
LAST_PACKED = _row("packed", "hooks.background.packer")
LAST_PRUNED = _row("pruned", "hooks.background.retention")
SETTINGS_SEEN = _row("settings-seen", "hooks.background.conditions")
EXCLUDED_SESSIONS = _row("excluded-sessions", "events.exclusion.sessions")
LIMITS_SEEN = _row("limits-seen", "hooks.status.plan_limits")
OUTBOX = _row("outbox", "hooks.outbox.queue")
PUSHED = _row("pushed", "hooks.background.pusher")
RECEIPT = _row("receipt-", "events.team.sending")

CACHE = _row("cache", "events.config.file_cache", DELETE)
_row("cache/settings-", "events.config.tables")
_row("cache/table-", "events.config.tables")
_row("cache/gate-", "hooks.gate.policy.loading")
_row("cache/project-gate-", "hooks.gate.policy.loading", DELETE_UNLESS_ROUTINE)
TREE = _row("cache/tree-", "events.proofs.tree")
GLANCES = _row("glances", "hooks.status.status_cache", DELETE)

FAULTS = _row("faults", "hooks.faults", DELETE)
BREAKERS = _row("breakers", "hooks.faults", DELETE)
TOLD = _row("told", "hooks.faults")

# A background process holds the lock of its role for as long as it works. Nobody waits for these.
WORKER_LOCK = _row("worker.lock", "hooks.worker.server")
UPKEEP_LOCK = _row("upkeep.lock", "hooks.background.upkeep")
IMPORT_LOCK = _row("import.lock", "projections.views_file")
PUSH_LOCK = _row("push.lock", "hooks.background.pusher")

# Each is held by itself, so they have no place in the order below.
MENU_LOCK = _row("menu.lock", "commands.menu.command")
UNDO_LOCK = _row("undo.lock", "projections.files.restoring")

SENDING_LOCK = _row("sending.lock", "projections.ledger.team.pushing")
ERASE_LOCK = _row("erase.lock", "projections.ledger.erasing")
TAILS_LOCK = _row("tails.lock", "events.importing.transcript_tails")
MIGRATE_LOCK = _row("migrate.lock", "migrations")
VIEWS_LOCK = _row("views.lock", "projections.views_file")
LOCK_ORDER = (SENDING_LOCK, ERASE_LOCK, TAILS_LOCK, MIGRATE_LOCK, VIEWS_LOCK)
"""A process that holds one of these may wait only for a later one, so that two processes never wait for each other."""


def row_of(path: str) -> str | None:
    """Returns the row that covers a path, which is relative to the ledger's folder and has forward slashes."""
    return max((name for name in ROWS if path.startswith(name)), key=len, default=None)
