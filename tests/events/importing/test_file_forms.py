"""Records that are compressed, or saved as one JSON array."""

import gzip
import json
import random
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest

from hookledger.events.importing import compressed, record_files, streaming
from hookledger.events.store.blocks import zstd
from hookledger.events.system.workers import Workers
from tests.builders import NOON, SECOND, import_files, record, steps_of, tool_result, tool_use, write_transcript
from tests.support import DATA

SAMPLES = (
    "claude-code-*/interactive/projects/*/*.jsonl",
    "claude-code-*/headless/projects/*/*/subagents/*.jsonl",
    "codex-*/direct/sessions/**/*.jsonl",
    "gemini-*/interactive/tmp/app/chats/*.jsonl",
    "copilot-*/interactive/session-state/*/events.jsonl",
)


def as_array(data, **options):
    return json.dumps([json.loads(line) for line in data.splitlines()], **options).encode()


def indented(data):
    return "\n".join(json.dumps(json.loads(line), indent=2) for line in data.splitlines()).encode()


FORMS = {
    "zstd": (".jsonl.zst", zstd.compress),
    "frames": (".jsonl.zst", lambda data: b"".join(zstd.compress(data[at:][:999]) for at in range(0, len(data), 999))),
    "skippable frame": (".jsonl.zst", lambda data: b"\x50\x2a\x4d\x18\x01\0\0\0x" + zstd.compress(data)),
    "array": (".json", as_array),
    "indented array": (".jsonl", lambda data: b"\xef\xbb\xbf" + as_array(data, indent=2).replace(b"\n", b"\r\n")),
    "compressed array": (".json.zst", lambda data: zstd.compress(as_array(data))),
    "indented records": (".jsonl", indented),
}


def prompts(count, session="s"):
    noise = random.Random(1)
    texts = (f"prompt {number} {noise.getrandbits(200)}" for number in range(count))
    return [record("user", text, NOON + number * SECOND, session) for number, text in enumerate(texts)]


def lines(records):
    return "".join(json.dumps(item) + "\n" for item in records).encode()


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def test_a_compressed_codex_file_is_read(machine):
    machine.run("import", DATA / "faults" / "codex-compressed")
    assert [(row["prompts"], row["tool_calls"]) for row in machine.json("sessions")] == [(1, 1)]


@pytest.mark.parametrize("sample", SAMPLES)
@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_file_gives_the_records_of_the_plain_one(log, tmp_path, sample, form):
    (source,), (suffix, convert) = DATA.glob(sample), FORMS[form]
    write(tmp_path / "other" / "chats" / (source.stem + suffix), convert(source.read_bytes()))
    first = import_files(log, tmp_path / "other")
    second = import_files(log, write(tmp_path / "plain" / "chats" / source.name, source.read_bytes()))
    assert first.events > 3
    assert (first.reasons, second.events, second.known) == ([], 0, first.events + first.known)


def test_a_file_that_is_compressed_and_later_resumed_adds_only_what_is_new(log, tmp_path):
    records, plain = [{"type": "summary", "summary": "no id"}, *prompts(4)], tmp_path / "in" / "s.jsonl"
    assert import_files(log, write(plain, lines(records[:2]))).events == 2
    plain.unlink()
    packed = write(tmp_path / "in" / "s.jsonl.zst", zstd.compress(lines(records[:3])))
    assert import_files(log, plain.parent).events == 1
    write(packed, packed.read_bytes() + zstd.compress(lines(records[3:4])))
    report = import_files(log, plain.parent)
    assert (report.events, report.known) == (1, 0)
    write(plain, lines(records))
    assert import_files(log, plain.parent).events == 1


def test_an_array_that_grew_adds_only_what_is_new(log, tmp_path, monkeypatch):
    monkeypatch.setattr(streaming, "STRETCH_BYTES", 100)
    records = prompts(3)
    for count, new in ((2, (2, 0)), (2, (0, 0)), (3, (1, 2))):
        report = import_files(log, write(tmp_path / "s.json", json.dumps(records[:count]).encode()))
        assert (report.events, report.known) == new


@pytest.fixture
def unpacked(monkeypatch):
    """The size of each piece that is unpacked, in small blocks and stretches."""
    sizes, pieces = [], compressed._pieces

    def counting(path):
        for piece in pieces(path):
            sizes.append(len(piece))
            yield piece

    monkeypatch.setattr(compressed, "_pieces", counting)
    monkeypatch.setattr(compressed, "_BLOCK_BYTES", 512)
    monkeypatch.setattr(streaming, "STRETCH_BYTES", 3000)
    return sizes


def test_a_long_file_is_not_unpacked_anew_for_each_stretch_nor_by_the_next_import(log, tmp_path, unpacked):
    data = lines(records := prompts(1000))
    path = write(tmp_path / "s.jsonl.zst", zstd.compress(data))
    assert import_files(log, path).known == 0
    assert [step["text"] for step in steps_of(log)] == [item["message"]["content"] for item in records]
    assert sum(unpacked) < 4 * len(data)
    unpacked.clear()
    assert import_files(log, path).known == 0
    assert sum(unpacked) < len(data) / 5


def test_a_secret_is_known_by_a_command_far_back_in_a_compressed_file(machine, unpacked, monkeypatch):
    monkeypatch.setattr(compressed, "_BLOCKS_KEPT", 2)
    records = [tool_use("printenv DB_PASSWORD"), *prompts(40), tool_result("plum-orchard-77")]
    machine.run("import", write(machine.root / "s.jsonl.zst", zstd.compress(lines(records))))
    stored = machine.run("export", "--format", "jsonl").stdout
    assert "printenv" in stored
    assert "plum-orchard" not in stored


def test_helper_processes_read_a_compressed_file(log, tmp_path, monkeypatch):
    monkeypatch.setattr(streaming, "STRETCH_BYTES", 500)
    monkeypatch.setattr(streaming, "_PARALLEL_FROM_BYTES", 0)
    path, report = write(tmp_path / "s.jsonl.zst", zstd.compress(lines(prompts(50)))), streaming.Report()
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        streaming.import_transcripts(log, [str(path)], report, streaming.Bulk(Workers(pool, 1)))
    assert (report.events, report.known) == (50, 0)


def test_a_cut_file_gives_what_precedes_the_cut_and_is_named_until_it_is_whole(log, tmp_path):
    records = prompts(6)
    data = zstd.compress(lines(records[:4])) + zstd.compress(lines(records[4:]))
    path = write(tmp_path / "s.jsonl.zst", data[:-9])
    for new in (4, 0):
        report = import_files(log, path)
        assert (report.events, ["cut short" in skipped["reason"] for skipped in report.reasons]) == (new, [True])
    report = import_files(log, write(path, data))
    assert (report.events, report.reasons) == (2, [])


def with_a_wrong_checksum(data):
    packed = zstd.compress(data, options={zstd.CompressionParameter.checksum_flag: 1})
    return packed[:-1] + bytes([packed[-1] ^ 1])


@pytest.mark.parametrize(
    ("name", "spoil", "cause"),
    [
        ("s.jsonl.zst", lambda data: zstd.compress(data)[:30], "cut short"),
        ("s.jsonl.zst", with_a_wrong_checksum, "corrupt"),
        ("s.jsonl.zst", lambda data: zstd.compress(data) + b"and then something else", "corrupt"),
        ("s.jsonl.zst", lambda data: b"", "it is empty"),
        ("s.jsonl.gz", gzip.compress, "gzip"),
        ("s.json", lambda data: as_array(data, indent=1)[:-20], "broken JSON"),
    ],
)
def test_a_spoiled_file_in_a_folder_is_named_and_costs_only_itself(log, tmp_path, name, spoil, cause):
    write(tmp_path / "in" / name, spoil(lines(prompts(5))))
    write_transcript(tmp_path / "in" / "t.jsonl", prompts(2, "t"))
    report = import_files(log, tmp_path / "in")
    assert (report.events, [cause in skipped["reason"] for skipped in report.reasons]) == (2, [True])


@pytest.mark.parametrize("states_its_size", [True, False])
def test_a_file_that_unpacks_past_the_limit_is_refused_there(log, tmp_path, monkeypatch, unpacked, states_its_size):
    monkeypatch.setattr(compressed, "MAX_UNPACKED_BYTES", 20_000)
    options = {zstd.CompressionParameter.content_size_flag: states_its_size}
    report = import_files(log, write(tmp_path / "s.jsonl.zst", zstd.compress(lines(prompts(1000)), options=options)))
    assert (report.events, ["the limit" in skipped["reason"] for skipped in report.reasons]) == (0, [True])
    assert sum(unpacked) < (10_000 if states_its_size else 30_000)


def test_an_array_past_the_limit_is_refused(log, tmp_path, monkeypatch):
    monkeypatch.setattr(record_files, "MAX_LINE_BYTES", 1000)
    (skipped,) = import_files(log, write(tmp_path / "in" / "s.json", as_array(lines(prompts(9)))).parent).reasons
    assert "larger than the limit" in skipped["reason"]


def test_a_compressed_session_of_an_excluded_project_stays_out(machine):
    machine.configure('[recording]\nexclude = ["/home/dev/app"]\n')
    report = machine.json("import", write(machine.root / "s.jsonl.zst", zstd.compress(lines(prompts(3)))))
    assert (report["events"], report["excluded"]) == (0, 3)


def test_forgetting_a_text_also_finds_it_in_the_unread_end_of_a_file_that_was_compressed(machine):
    first = prompts(1)
    machine.run("import", plain := write_transcript(machine.root / "s.jsonl", first))
    plain.unlink()
    later = record("user", "the codename is heron", NOON + 600 * SECOND)
    packed = write(machine.root / "s.jsonl.zst", zstd.compress(lines([*first, later])))
    machine.run("forget", "--text", "codename is heron", "--yes")
    machine.run("import", packed)
    assert "heron" not in machine.run("export", "--format", "jsonl").stdout
