"""How many of real commits' added lines `blame` places, and how many of those rightly.

python -m benchmarks.blame FOLDER_OF_TRANSCRIPTS

Claude Code records the whole file before each edit. From that alone, this builds each session's repository, with a
commit wherever the session made one, and follows every line to the call that wrote it. It shares no code with `blame`.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from difflib import SequenceMatcher
from pathlib import Path

from hookledger.events.system.text import Json

Lines = list[tuple[str, str | None]]
"""Each with the id of the call that wrote it. None for one that changed outside the session's edits."""


def records_in(path: Path) -> Iterator[Json]:
    for line in path.read_text().split("\n"):
        while line := line.strip():
            record, end = json.JSONDecoder().raw_decode(line)
            line = line[end:]
            nested = record.get("data", {}).get("message") if record.get("type") == "progress" else None
            yield nested if isinstance(nested, dict) else record


def finished_calls(path: Path) -> Iterator[tuple[Json, Json]]:
    requests = {}
    for record in records_in(path):
        content = record.get("message", {}).get("content")
        for block in content if isinstance(content, list) else ():
            if block["type"] == "tool_use":
                requests[block["id"]] = block
            elif block["type"] == "tool_result" and not block.get("is_error") and block["tool_use_id"] in requests:
                yield requests.pop(block["tool_use_id"]), record


def changed(lines: Lines, content: str, by: str | None) -> Lines:
    texts = content.split("\n")
    before, after = (["".join(text.split()) for text in side] for side in ([text for text, _ in lines], texts))
    writers = [by] * len(texts)
    for old, new, size in SequenceMatcher(None, before, after, autojunk=False).get_matching_blocks():
        writers[new : new + size] = [writer for _, writer in lines[old : old + size]]
    return list(zip(texts, writers, strict=True))


def snapshots(path: Path) -> tuple[dict[str, str], list[tuple[int, dict[str, Lines]]]]:
    """Each file as the session found it, and all of them at each commit and at the end."""
    found: dict[str, str] = {}
    files: dict[str, Lines] = {}
    commits, at, root = [], 0, next(one["cwd"] for one in records_in(path) if one.get("cwd"))
    for call, record in finished_calls(path):
        given, at = call["input"], int(datetime.fromisoformat(record["timestamp"]).timestamp()) + 1
        if call["name"] == "Bash" and "git commit" in given["command"]:
            commits.append((at, dict(files)))
        if call["name"] not in ("Edit", "Write") or not given["file_path"].startswith(f"{root}/"):
            continue
        name = given["file_path"].removeprefix(f"{root}/")
        name = name.split("/", 2)[2] if name.startswith(".worktrees/") else name
        result = record.get("toolUseResult")
        if isinstance(result, dict) and (original := result.get("originalFile")):
            if name not in files:
                found[name] = original
            files[name] = changed(files.get(name, []), original, None)
        elif call["name"] == "Edit" and name not in files:
            continue  # a subagent's, whose record lacks the file
        text = "\n".join(text for text, _ in files.get(name, []))
        count = -1 if given.get("replace_all") else 1
        text = given["content"] if "content" in given else text.replace(given["old_string"], given["new_string"], count)
        files[name] = changed(files.get(name, []), text, call["id"])
    return found, [*commits, (at, files)]


def commit(folder: Path, files: dict[str, str], at: int) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    person = {"NAME": "dev", "EMAIL": "dev@example.com", "DATE": f"{at} +0000"}
    stamp = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in person.items()}
    for words in (["init", "-q"], ["add", "-Af"], ["commit", "-qm", "Work", "--allow-empty"]):
        subprocess.run(["git", *words], cwd=folder, env={"PATH": os.defpath, **stamp}, check=True)


def score(transcript: Path, hookledger: list[str], environment: dict[str, str]) -> Iterator[tuple[str, Json]]:
    """A verdict on each added line of 12 characters or more."""
    found, commits = snapshots(transcript)
    began = next(one["timestamp"] for one in records_in(transcript) if "timestamp" in one)
    with tempfile.TemporaryDirectory() as folder:
        commit(Path(folder), found, int(datetime.fromisoformat(began).timestamp()) - 1)
        for at, files in commits:
            commit(Path(folder), {name: "\n".join(text for text, _ in lines) for name, lines in files.items()}, at)
            command = [*hookledger, "blame", "--commit", "HEAD", "--all-projects", "--json"]
            for row in json.loads(subprocess.check_output(command, cwd=folder, env=environment)) if files else ():
                if len(row["text"].strip()) >= 12:
                    yield verdict(row, files[row["path"]][row["line"] - 1][1], transcript.stem), row


def verdict(row: Json, writer: str | None, session_id: str) -> str:
    if not row["session_id"]:
        return "missed" if writer else "rightly unknown"
    if row["tool_use_id"] == writer:
        return "right call"
    if not writer:
        return "named, but changed outside the session's edits"
    return "right session, wrong call" if row["session_id"] == session_id else "wrong session"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", help="Claude Code transcripts. They are imported into a scratch ledger.")
    parser.add_argument("--show", action="store_true", help="List the lines that were missed or misplaced.")
    arguments, tally = parser.parse_args(), Counter[str]()
    hookledger = [os.path.join(os.path.dirname(sys.executable), "hookledger")]
    with tempfile.TemporaryDirectory() as scratch:
        environment = {"HOME": scratch, "HOOKLEDGER_HOME": scratch, "PATH": os.defpath}
        subprocess.run([*hookledger, "import", arguments.folder], env=environment, stdout=sys.stderr, check=True)
        for transcript in sorted(Path(arguments.folder).rglob("*.jsonl")):
            for name, row in score(transcript, hookledger, environment):
                tally[name] += 1
                if arguments.show and not name.startswith(("right call", "rightly")):
                    print(name, transcript.stem[:8], f"{row['path']}:{row['line']}", row["text"].strip(), sep="\t")
    print(json.dumps({"lines": tally.total(), **dict(tally.most_common())}, indent=2))


if __name__ == "__main__":
    main()
