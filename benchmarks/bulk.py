"""Appending, beside a peer, and redacting."""

import json
import time
import uuid
from collections.abc import Callable
from itertools import islice

from benchmarks.harness import report, scratch_machine
from benchmarks.workload import endless
from hookledger.events.redaction.cleaning import Cleaner
from hookledger.events.redaction.secrets import redact
from hookledger.events.sources.reader import HOOK
from hookledger.events.store.envelope import Draft
from hookledger.events.store.log import Log, seal
from hookledger.events.system.clock import now
from hookledger.events.system.keys import new_key
from hookledger.events.system.text import Json

HOSTILE_UNITS = (
    *("a", "token=", 'password="', "secret_a_b ", "://a:", "://a:b@", "bearer ", "sk-", "sk-ant-", "SG."),
    *("eyJ", "eyJaaaaaaaa-", "-----BEGIN PRIVATE KEY-----", "-----BEGIN PRIVATE KEY----- 1: \\n", "curl -u ", "mysql "),
    *("X_KEY=", "X_KEY='", "A_PAT=a", "cookie: a=", "api_key: ", "authorization:", "name: A_TOKEN value:'"),
    *("name:X_KEY value:", "f('A_TOKEN','", '{"value":"', '{"data":{"a":"Secret"', '"value"\\"', "\x1b[mtoken="),
    *("Password:\n", "sqlplus a/", "put-parameter ", 'password" send ', '"lease_duration":{"data":{"a":"abcd",'),
)


def _seconds(work: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def appends(events: int = 2000) -> None:
    from eventsourcing.persistence import StoredEvent
    from eventsourcing.sqlite import SQLiteApplicationRecorder, SQLiteDatastore

    print("\nAppends in process; both in WAL mode with synchronous=FULL, which is eventsourcing's own setting")
    payloads = list(islice(endless("/home/dev/app", 4), events))
    cleaner = Cleaner()
    for size in (1, 200):
        with scratch_machine() as machine, Log(machine.home, full_fsync=True) as log:
            recorder = SQLiteApplicationRecorder(SQLiteDatastore(str(machine.root / "peer.db")))
            recorder.create_table()

            def ours(batch: list[Json], log: Log = log) -> None:
                log.append_new([seal(Draft(HOOK, new_key(), now(), cleaner.clean(one), {})) for one in batch])

            def theirs(batch: list[Json], recorder: SQLiteApplicationRecorder = recorder) -> None:
                recorder.insert_events(
                    [StoredEvent(uuid.uuid4(), 1, "hook", json.dumps(one).encode()) for one in batch]
                )

            batches = [payloads[start : start + size] for start in range(0, events, size)]
            ours_took, theirs_took = map(
                sum, zip(*((_seconds(ours, one), _seconds(theirs, one)) for one in batches), strict=True)
            )
        report(f"{size} at a time: redacted, compressed and chained", events / ours_took, "/s")
        report("  eventsourcing", events / theirs_took, "/s")


def hostile_redaction() -> None:
    print("\nRedaction of hostile text")
    texts = {unit: [unit * (size // len(unit)) for size in (100_000, 800_000)] for unit in HOSTILE_UNITS}
    times = [[min(_seconds(redact, text) for _ in range(3)) for text in pair] for pair in texts.values()]
    report("worst growth for 8 times the length", max(long / short for short, long in times), most=12)
    report("slowest for 800,000 characters, with no limit on the work", max(long for _, long in times), "s")
    limited = [_seconds(Cleaner().clean, {"output": long}) for _, long in texts.values()]
    report("  as a hook cleans it", max(limited), "s")
