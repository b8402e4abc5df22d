"""What a user does to a ledger while the stress run's hooks go on. Each chore gets a path of its own to work in."""

import json
from collections import Counter
from pathlib import Path

from hookledger.events.store.blocks import LINES
from hookledger.events.store.log_reader import Match
from hookledger.migrations import open_log
from tests.builders import record, write_transcript
from tests.support import Machine
from tests.traces import PHRASE

RECORDS = 300


class Chores:
    def __init__(self, machine: Machine, tally: Counter[str], problems: list[str]) -> None:
        self.machine, self.tally, self.problems = machine, tally, problems
        self.records_imported = 0
        self.in_turn = {
            "rebuilds": self.rebuild,
            "erasures": self.erase,
            "imports": self.take_in,
            "restores": self.restore,
            "foreign imports": self.take_in_another_ledger,
            "damaged blocks": self.damage_a_block,
        }

    def do_the_next(self) -> None:
        name, chore = list(self.in_turn.items())[self.tally["chores"] % len(self.in_turn)]
        self.tally["chores"] += 1
        chore(self.machine.root / f"chore-{self.tally['chores']}")
        self.tally[name] += 1

    def rebuild(self, _: Path) -> None:
        self.run("rebuild")

    def take_in(self, path: Path) -> None:
        write_transcript(path, [record("user", f"old {n}", session=path.name) for n in range(RECORDS)])
        self.run("import", path)
        self.records_imported += RECORDS

    def erase(self, path: Path) -> None:
        """A session that has both hook events and packed records."""
        write_transcript(path, [record("user", f"{PHRASE} {n}", session=path.name) for n in range(30)])
        self.run("import", path)
        self.machine.hook("UserPromptSubmit", session_id=path.name, prompt=PHRASE)
        self.run("forget", "--yes", *(["--text", PHRASE] if self.tally["erasures"] % 2 else ["--session", path.name]))

    def restore(self, path: Path) -> None:
        """Then it brings back the events since the backup, in the way that the manual gives."""
        self.run("backup", path)
        replaced = json.loads(self.run("restore", path, "--yes", "--json"))["replaced"]
        scratch = f"{path}-scratch"
        self.run("restore", replaced, ledger=scratch)
        self.run("export", "--format", "jsonl", "-o", f"{path}.jsonl", ledger=scratch)
        self.run("import", f"{path}.jsonl")

    def take_in_another_ledger(self, path: Path) -> None:
        """One that has forgotten the project of our transcripts, and one that adds an event to our own chain."""
        other, forger, export = f"{path}-other", f"{path}-forger", f"{path}.jsonl"
        self.run("import", write_transcript(path, [record("user", "theirs", session=path.name)]), ledger=other)
        self.run("forget", "--project", "/home/dev/app", "--yes", ledger=other)
        self.run("export", "--format", "jsonl", "-o", export, ledger=other)
        self.run("import", export)
        Path(forger).mkdir()
        self.run("backup", f"{forger}/log.db")
        self.run("import", path, ledger=forger)
        self.run("export", path.name, "--format", "jsonl", "-o", f"{forger}.jsonl", ledger=forger)
        self.run("import", f"{forger}.jsonl", code=1)

    def damage_a_block(self, path: Path) -> None:
        self.take_in(path)
        with open_log(self.machine.home) as log:
            (place,) = log.places_in_blocks(log.positions(Match(session_id=path.name), newest=1)).values()
            with log.maintenance():
                data = bytearray(log.run("SELECT data FROM blocks WHERE id = ?", [place // LINES])[0][0])
                data[len(data) // 2] ^= 0xFF
                log.run("UPDATE blocks SET data = ? WHERE id = ?", [bytes(data), place // LINES])
        self.run("verify", code=1)
        self.run("rebuild")
        self.run("import", path)

    def run(self, *arguments: str | Path, code: int = 0, ledger: str = "") -> str:
        done = self.machine.run(*arguments, code=None, env={"HOOKLEDGER_HOME": ledger} if ledger else None)
        if done.returncode != code:
            self.problems.append(f"{arguments[0]} exited {done.returncode}: {done.stdout}{done.stderr}")
        return str(done.stdout)
