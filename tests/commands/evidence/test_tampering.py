"""Nothing that was changed after signing may pass."""

import io
import json
import random
import struct
import zipfile
import zlib
from base64 import b64decode, b64encode

import pytest

from hookledger.events.proofs.checking import check_file
from hookledger.events.store.envelope import GENESIS, chain_link, encode_body, seal_body
from tests.agent import Agent, command, command_json


def passes(path, key):
    return check_file(str(path), key, None)["ok"]


def changes_of(lines, others, chance, count):
    """Each alters, drops, repeats, moves or splices in some lines."""
    for _ in range(count):
        changed, at = list(lines), chance.randrange(len(lines))
        match chance.choice(["alter", "alter", "drop", "cut", "repeat", "move", "splice", "insert"]):
            case "alter":
                place = chance.randrange(len(lines[at]) + 1)
                changed[at] = lines[at][:place] + chance.choice('0Aa"}x/\\9') + lines[at][place + chance.randrange(2) :]
            case "drop":
                del changed[at]
            case "cut":
                changed = chance.choice([lines[:at], lines[at:]])
            case "repeat":
                changed.insert(at, lines[at])
            case "move":
                changed.insert(chance.randrange(len(lines)), changed.pop(at))
            case "splice":
                changed[at] = chance.choice(others)
            case "insert":
                changed.insert(at + chance.randrange(2), chance.choice(others))
        # Blank lines around the text are how editors save it.
        if "\n".join(changed).strip() not in ("\n".join(lines).strip(), "\n".join(others).strip()):
            yield changed


@pytest.mark.parametrize(
    ("ours", "another"),
    [
        ("export ours --format jsonl", "export other --format jsonl"),
        ("export --format jsonl", "export ours --format jsonl"),
        ("prove 3", "prove 4"),
    ],
)
def test_no_change_to_an_export_or_a_proof_passes(key, tmp_path, ours, another):
    lines, others = (command(*one.split()).split("\n") for one in (ours, another))
    path = tmp_path / "file"
    path.write_text("\n".join(lines))
    assert passes(path, key)
    for changed in changes_of(lines, others, random.Random(ours), 400):
        path.write_text("\n".join(changed))
        assert not passes(path, key), changed


def test_no_change_to_the_event_inside_a_proof_passes(key, tmp_path):
    heading, extra, rest = command("prove", "2").split("\n", 2)
    event = json.loads(b64decode(extra.removeprefix("extra ")))
    for name, value in {"body": None, "position": 9, "session_id": "other", "user": "mallory", "sequence": 3}.items():
        forged = b64encode(json.dumps(event | {name: value}, separators=(",", ":"), ensure_ascii=False).encode())
        (tmp_path / "proof").write_text(f"{heading}\nextra {forged.decode()}\n{rest}\n")
        assert not passes(tmp_path / "proof", key)


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_no_change_to_a_report_passes(key, tmp_path):
    def parts_of(*filters):
        command("report", "-o", str(tmp_path / "report.zip"), *filters)
        with zipfile.ZipFile(tmp_path / "report.zip") as bundle:
            return {name: bundle.read(name).decode() for name in bundle.namelist()}

    def passes_with(parts):
        with zipfile.ZipFile(tmp_path / "changed.zip", "w") as bundle:
            for name, text in parts:
                bundle.writestr(name, text)
        return passes(tmp_path / "changed.zip", key)

    others, parts, chance = parts_of("--session", "other"), parts_of(), random.Random(0)
    assert passes_with(parts.items()) and not passes_with([*parts.items(), ("notes.txt", "")])
    for name, text in parts.items():
        assert not passes_with(one for one in parts.items() if one[0] != name)
        assert not passes_with([(name, "forged"), *parts.items()])
        assert text == others[name] or not passes_with((parts | {name: others[name]}).items())
        for changed in changes_of(text.split("\n"), others[name].split("\n"), chance, 40):
            assert not passes_with((parts | {name: "\n".join(changed)}).items()), name
    whole = (tmp_path / "report.zip").read_bytes()
    passes_with((parts | {"audit.csv": "forged"}).items())
    (tmp_path / "two.zip").write_bytes((tmp_path / "changed.zip").read_bytes() + whole)
    renamed = zipfile.ZipInfo("audit.csv")
    renamed.extra = struct.pack("<HHBL", 0x7075, 12, 1, zlib.crc32(b"audit.csv")) + b"old.csv"
    assert not passes(tmp_path / "two.zip", key)
    assert not passes_with((renamed if name == "audit.csv" else name, text) for name, text in parts.items())
    for size in chance.sample(range(len(whole)), 40):
        (tmp_path / "changed.zip").write_bytes(whole[:size])
        assert not passes(tmp_path / "changed.zip", key)


def test_a_report_with_bytes_added_anywhere_fails(key, tmp_path):
    command("report", "-o", str(path := tmp_path / "report.zip"))
    whole = path.read_bytes()
    with zipfile.ZipFile(path) as bundle:
        parts = {name: bundle.read(name) for name in bundle.namelist()}

    def zipped(*, gap=b"", extra=b"", tail=b"", comment=b""):
        """Zipped again, with bytes after the first part, in its header, after its data, or as a comment."""
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as bundle:
            bundle.comment = comment
            for number, (name, data) in enumerate(parts.items()):
                part = zipfile.ZipInfo(name)
                part.extra = b"" if number else extra
                bundle.writestr(part, data, zipfile.ZIP_DEFLATED)
                if not number:
                    buffer.write(tail + gap)
                    part.compress_size += len(tail)
                    bundle.start_dir = buffer.tell()
                    buffer.seek(0)
                    buffer.write(part.FileHeader())
        return buffer.getvalue()

    path.write_bytes(zipped())
    assert passes(path, key)
    forgeries = {
        "appended": whole + b"x",
        "prepended": b"PK" + whole,
        "twice": whole + whole,
        "between parts": zipped(gap=b"hidden"),
        "in a header": zipped(extra=struct.pack("<HH", 0xCAFE, 6) + b"hidden"),
        "after a part's stream": zipped(tail=b"hidden"),
        "as a comment": zipped(comment=b"hidden"),
    }
    for how, forged in forgeries.items():
        path.write_bytes(forged)
        assert not passes(path, key), how


@pytest.mark.parametrize("made_by", ["export --format jsonl", "prove 3"])
def test_an_export_or_a_proof_with_bytes_added_anywhere_fails(key, tmp_path, made_by):
    whole, path = command(*made_by.split()).strip().encode() + b"\n", tmp_path / "file"
    first, rest = whole.split(b"\n", 1)
    for added in (b" ", b"\t", b"\x1c", b"\xff", b"\n\n\n", "\u2003".encode(), "\ufeff\ufeff".encode()):
        for forged in (whole + added, added + whole, first + added + b"\n" + rest):
            path.write_bytes(forged)
            assert not passes(path, key), (added, forged.index(added))


def test_another_ledgers_key_does_not_pass(key, new_machine, tmp_path):
    Agent(stranger := new_machine("stranger").create()).prompt("Hello there")
    command("prove", "1", "-o", str(tmp_path / "proof"))
    said = stranger.run("verify", tmp_path / "proof", "--key", stranger.json("checkpoint")["key"], code=1).stdout
    assert "not signed with that key" in said
    assert "copied whole" in stranger.run("verify", tmp_path / "proof", "--key", key[:-5], code=2).stderr


def test_an_anchor_does_not_vouch_for_what_lies_before_a_gap(key, new_machine, tmp_path):
    head = command_json("verify")["head"]
    lines = [
        json.loads(line)
        for line in command("export", "--format", "jsonl").replace("git push", "git status").splitlines()
    ]
    previous = GENESIS
    for line in lines[:3]:
        body_hash = seal_body(encode_body(line["body"], line["context"], line["salt"]))[0]
        facts = [line[name] for name in ("origin", "sequence", "recorded_at", "format", "version", "key")]
        line["previous_hash"], previous = previous.hex(), chain_link(previous, *facts, body_hash)
        line |= {"body_hash": body_hash.hex(), "chain_hash": previous.hex()}
    forged = [*lines[:3], lines[4] | {"after_gap": True}, *lines[5:]]
    forged = [{name: line[name] for name in line.keys() - {"signer", "checkpoint", "proof", "seal"}} for line in forged]
    (path := tmp_path / "forged.jsonl").write_text("".join(json.dumps(one) + "\n" for one in forged))
    auditor = new_machine("auditor")
    auditor.run("import", path)
    assert auditor.json("audit")[0]["subject"] == "git status"
    found = auditor.json("verify", "--anchor", head, code=1)
    assert (found["anchored"]["covers"], found["anchored"]["before_a_gap"]) == (len(lines) - 4, 3)
    assert "1 gap" in auditor.run("verify").stdout and not passes(path, key)


def test_an_anchor_says_what_came_after_it(key, machine):
    head = command_json("verify")["head"]
    Agent(machine).prompt("One more thing")
    assert "and not for the 1 after it" in command("verify", "--anchor", head)
