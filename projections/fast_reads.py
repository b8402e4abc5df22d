"""All the SQL by which hooks and quick commands read `views.db`, since they cannot wait for SQLAlchemy.

A change to one of these tables is a change here too. Everything else uses the tables' own definitions.
"""

CHECKPOINTS = "SELECT projection, version, position, chain_hash FROM checkpoints"
SNAPSHOT_BEFORE = (
    "SELECT sort_at, serial, state FROM fold_snapshots WHERE session_id = ? AND projection = ? "
    "AND (sort_at, serial) < (?, ?) ORDER BY step_index DESC LIMIT 1"
)
SET_ASIDE = "SELECT projection, position, error FROM set_aside ORDER BY position"
UNKNOWN_TYPES = "SELECT host, source, counts, others FROM unknown_types ORDER BY session_id, speaker"

STEP = "SELECT step, (SELECT data FROM step_pages WHERE id = step / 64) FROM steps WHERE session_id = ? AND key = ?"
STEP_KEYS_AFTER = "SELECT key FROM steps WHERE session_id = ? AND (sort_at, serial) > (?, ?) LIMIT ?"
STEP_KEYS_NEWEST = "SELECT key FROM steps WHERE session_id = ? AND kind = ? ORDER BY sort_at DESC, serial DESC LIMIT ?"
STEP_KEYS_JUDGED = "SELECT key FROM steps WHERE session_id = ? AND gate = ?"
STEP_MEMORY = "SELECT value FROM step_memory WHERE session_id = ? AND name = ?"
STEP_SHARED = "SELECT session_id, value FROM step_shared WHERE name = ?"

_OF_PROJECT = "NOT warm_up AND NOT imported AND project"
LATEST_SESSION = f"SELECT last_at, session_id FROM sessions WHERE {_OF_PROJECT} = ? ORDER BY 1 DESC, 2 LIMIT 1"
UNCLOSED_SESSIONS = "SELECT session_id, unclosed FROM consciousness WHERE unclosed >= ? AND unclosed < ?"
OUTCOMES_SINCE = "SELECT session_id, at, setback FROM vitals_outcomes WHERE project = ? AND at > ?"
REMEMBERED_CHECKOUTS = (
    "SELECT DISTINCT project, repository, checkout FROM identities "
    "WHERE project = ? OR repository = nullif(?, '') OR checkout = nullif(?, '')"
)
_OTHER_SESSIONS = (
    "SELECT session_id, last_at, {} FROM identities WHERE has_content AND session_id != ? "
    "AND project = ? AND +repository = ? AND +checkout = ? "
    "AND folder = coalesce(?, folder) AND branch = coalesce(?, branch) ORDER BY last_at DESC, session_id LIMIT ?"
)
OTHER_IDENTITIES, OTHER_LEGACIES = _OTHER_SESSIONS.format("state"), _OTHER_SESSIONS.format("legacy")

_STATUS = (
    "SELECT brief, activity.state, position, chain_hash FROM sessions JOIN consciousness USING (session_id) "
    "LEFT JOIN activity USING (session_id), checkpoints WHERE projection = 'consciousness' AND {} = ? "
    "ORDER BY sessions.last_at DESC, session_id LIMIT 1"
)
STATUS_OF_SESSION, STATUS_OF_PROJECT = _STATUS.format("session_id"), _STATUS.format(_OF_PROJECT)
