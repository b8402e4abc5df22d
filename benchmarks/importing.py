"""Importing transcripts, beside agentsview, and erasing from what was imported."""

import json
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from benchmarks.harness import PEERS, Usage, folder_megabytes, peer_environment, report, scratch_machine, usage_of
from hookledger.events.system.keys import new_key
from tests.builders import answer, record, tool_result, tool_use
from tests.support import BIN, Machine

_HOSTS_FOLDERS = {"projects": ".claude", "sessions": ".codex", "tmp": ".gemini", "session-state": ".copilot"}


@contextmanager
def with_transcripts(given: list[Path]) -> Iterator[Machine]:
    """Puts the transcripts where their hosts keep them. A given folder has those, perhaps one level down."""
    with scratch_machine() as machine:
        for name, host in _HOSTS_FOLDERS.items():
            for found in (found for folder in given for found in (*folder.glob(name), *folder.glob(f"*/{name}"))):
                shutil.copytree(found, machine.user / host / name, dirs_exist_ok=True)
        if not given:
            _generate(machine.user / ".claude/projects/-home-dev-app", 60, 150)
        yield machine


def _measure(machine: Machine, *arguments: str | Path) -> Usage:
    return usage_of([BIN / "hookledger", *arguments], machine.env)


def _import_afresh(machine: Machine) -> Usage:
    shutil.rmtree(machine.ledger, ignore_errors=True)
    return _measure(machine, "import")


def against_agentsview(transcripts: list[Path]) -> None:
    with with_transcripts(transcripts) as machine:
        beside_agentsview(machine, rounds=3)


def beside_agentsview(machine: Machine, rounds: int) -> None:
    print(f"\nImport of {folder_megabytes(machine.user):.0f} MB of transcripts, up to ready views and search")
    ours, theirs, their_folder = [], [], machine.user / ".agentsview"
    for _ in range(rounds):
        shutil.rmtree(their_folder, ignore_errors=True)
        theirs.append(usage_of([PEERS / "bin/agentsview", "sync"], peer_environment(machine.user)).seconds)
        ours.append(_import_afresh(machine))
    our_disk, their_disk = map(folder_megabytes, (machine.ledger, their_folder))
    seconds = median(usage.seconds for usage in ours)
    report(f"hookledger import: {our_disk:.1f} MB on disk", seconds, "s")
    report(f"agentsview sync: {their_disk:.1f} MB on disk", median(theirs), "s")
    report("import / agentsview, in time", seconds / median(theirs), most=2)
    report("import / agentsview, on disk", our_disk / their_disk, most=1)
    report("the writer's share of the processor time", median(usage.own_share for usage in ours), most=0.25)


def growth(transcripts: list[Path], times: int = 10) -> None:
    print(f"\nImport of {times} times the data")
    found = []
    for copies in (1, times):
        with with_transcripts(transcripts) as machine:
            for path in list(machine.user.rglob("*.jsonl")):
                for number in range(1, copies):
                    copy = machine.user / _with_other_ids(str(path.relative_to(machine.user)), number)
                    copy = copy.with_stem(f"{copy.stem}{number}") if copy == path else copy
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    copy.write_text(_with_other_ids(path.read_text(), number))
            runs = [_import_afresh(machine) for _ in range(3 if copies == 1 else 1)]
            seconds, megabytes, _ = map(median, zip(*runs, strict=True))
            found.append((seconds, megabytes, machine.json("verify")["events"]))
    more = found[1][2] / found[0][2]
    for name, small, large in zip(("seconds", "megabytes of memory", "events"), *found, strict=True):
        report(f"{name}: {large:,.0f} against {small:,.0f}", large / small, most=None if name == "events" else more)


def _with_other_ids(text: str, number: int) -> str:
    """Makes a copy into other sessions: with ids and plans of their own, and in an earlier year."""
    text = re.sub(r'(?<="timestamp":")\d{4}', lambda year: str(int(year[0]) - number), text)
    text = re.sub(r'("plan":"|"planContent":"|Implement the following plan:\\n\\n)', rf"\g<1>{number} ", text)
    text = re.sub(r"(-[0-9a-f]{4}-[0-9a-f]{4}-)[0-9a-f]{4}(?=-[0-9a-f]{12})", rf"\g<1>{number:04x}", text)
    return re.sub(r'"(toolu|msg)_', rf'"\1_{number}', text)


def forgetting(transcripts: list[Path], sessions: int = 5) -> None:
    print(f"\nForgetting each of the {sessions} smallest sessions that made a call")
    with with_transcripts(transcripts) as machine:
        machine.run("import")
        worked = [one for one in machine.json("sessions", "--limit", 0) if one["tool_calls"]]
        smallest = sorted(worked, key=lambda one: one["tool_calls"])[:sessions]
        forgets = [_measure(machine, "forget", "--yes", "--session", one["session_id"]).seconds for one in smallest]
        rebuild = median(_measure(machine, "rebuild").seconds for _ in range(3))
    report("forget", median(forgets), "s")
    report("rebuild", rebuild, "s")
    report("forget / rebuild", median(forgets) / rebuild, most=0.2)


def huge_transcript() -> None:
    with scratch_machine() as machine:
        path = machine.root / "huge.jsonl"
        with path.open("w") as file:
            for number in range(5500):
                output = "é 😀 line of output\n" * (2_300_000 if number == 2000 else 4600)
                for one in (tool_use("cat big", f"call-{number}"), tool_result(output, f"call-{number}")):
                    file.write(json.dumps(one, ensure_ascii=False) + "\n")
        seconds, megabytes, _ = _measure(machine, "import", path)
        report(
            f"peak memory for {os.path.getsize(path) / 1e6:.0f} MB with a 50 MB line ({seconds:.0f} s)",
            megabytes,
            "MB",
            most=400,
        )


def _generate(folder: Path, sessions: int, calls: int) -> None:
    folder.mkdir(parents=True)
    for _ in range(sessions):
        session = {"session": str(uuid.uuid4())}
        records = [record("user", "Fix the rounding of refunds", **session)]
        for number in range(calls):
            id, output = (
                new_key(),
                "\n".join(f"src/module_{line}.py:{number}: total = round(net, 2)" for line in range(80)),
            )
            records += [answer(f"Looking at step {number}.", id, **session), tool_use("pytest -q", id, **session)]
            records.append(tool_result(output, id, **session))
        (folder / f"{session['session']}.jsonl").write_text("".join(json.dumps(one) + "\n" for one in records))
