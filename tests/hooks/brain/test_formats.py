import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hookledger.events.system.errors import FileError
from hookledger.events.system.text import decode_text
from hookledger.hooks.brain.formats import parse_homeostasis, parse_vitals
from hookledger.projections.vitals.brain_state import Homeostasis, Vitals
from tests.hosts import HOMEOSTASIS, VITALS

MEANT = Homeostasis("builder", "high", "checkout", (".env", "secrets/**"), ("migrations/**",), ("drop database",))
GENERATED = 1_770_711_330_000_000
BLOCKS = """\
---
# Mine
owner: {name: Sam, since: 2020-01-01}
Mindset:
    MODE:\t'builder'   # what to be
    Caution: "high"\t
    focus: >
        checkout

reflexes:
    Sensory:
    - .env

    # keys
    -   secrets/**
    -
    MOTOR: migrations/**
    inhibition: [ 'drop database', ]
...
"""
ANCHORED = """\
base: &base {mode: builder, caution: low}
MINDSET: {<<: *base, caution: high, focus: checkout}
paths: &paths [.env, secrets/**]
REFLEXES: {sensory: *paths, motor: [migrations/**], inhibition: [drop database]}
---
"""


@pytest.mark.parametrize(
    "text", [HOMEOSTASIS, BLOCKS, ANCHORED, BLOCKS.replace("    ", "\xa0" * 4).replace(": ", ":\xa0")]
)
@pytest.mark.parametrize(("encoding", "ending"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_homeostasis_reads_the_same_however_it_is_typed_and_saved(text, encoding, ending):
    assert parse_homeostasis(decode_text(text.replace("\n", ending).encode(encoding))) == MEANT


@pytest.mark.parametrize("text", ["", "# soon\n", "MINDSET:\nREFLEXES:\n  sensory:\n  motor: ~\n", "REFLEXES: []\n"])
def test_empty_sections_are_empty(text):
    assert parse_homeostasis(text) == Homeostasis()


def test_a_pattern_is_text_whatever_it_looks_like():
    assert parse_homeostasis("REFLEXES: {motor: [007, 1.10, no, 2026-01-01]}").motor == (
        "007",
        "1.10",
        "no",
        "2026-01-01",
    )


def test_a_comma_or_a_dash_belongs_to_a_command_or_a_quoted_path():
    read = parse_homeostasis('REFLEXES:\n  motor: ["a, b", "-c"]\n  inhibition:\n    - --force\n    - grant a, b\n')
    assert (read.motor, read.inhibition) == (("a, b", "-c"), ("--force", "grant a, b"))


def test_quoted_numbers_and_booleans_and_other_letter_case():
    text = """
    Generated_At: 2026-02-10T08:15:30Z
    CHEMICAL_STATE: {Inflammation: "2", cortisol: '3.0', mode: deep_focus}
    Gates: {block-new-features: "Yes", require_wbc: lint}
    brainVitals: {md_lines: "5,200"}
    """
    assert parse_vitals(text) == Vitals(GENERATED, 2, 3, "deep_focus", True, ("lint",), None, 5200)
    assert parse_vitals('gates: {block_new_features: "false"}').block_new_features is False
    assert parse_vitals(VITALS) == Vitals(GENERATED, 0, 0, "rest_digest", False, (), 12, 840, 51200)


@pytest.mark.parametrize(
    "spelling",
    [
        *("2026-02-10T08:15:30Z", "2026-02-10t08:15:30z", "2026-02-10 08:15:30", "2026-02-10T08:15:30,9999999Z"),
        *("2026-02-10T09:15:30+01:00", "2026-02-10T03:15:30-0500", "2026-02-10T10:15:30+02", "20260210T081530Z"),
        *("2026-W07-2T08:15:30Z", "2026-02-10T08:15:30.1234567+00:00"),
    ],
)
@pytest.mark.parametrize("quote", ["", '"'])
def test_every_spelling_of_a_time_is_the_same_time(spelling, quote):
    assert parse_vitals(f"generated_at: {quote}{spelling}{quote}").generated_at == GENERATED


@pytest.mark.parametrize("spelling", ["2026-02-10", "2026-02-10T00:00Z"])
def test_every_spelling_of_midnight(spelling):
    assert parse_vitals(f"generated_at: {spelling}").generated_at == 1_770_681_600_000_000


@pytest.mark.parametrize(
    "spelling",
    ["2026-02-10 08:15:30 UTC", "2026-2-10 3:15:30.10 -5", "2026-041T08:15:30Z", "2026-02-09T23:59:60Z"],
)
def test_a_rarer_spelling_of_a_time_is_refused_with_an_example(spelling):
    with pytest.raises(FileError, match="line 1: generated_at should be an ISO time, such as 2026-02-10T08:15:30Z"):
        parse_vitals(f"generated_at: {spelling}")


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 30))


@pytest.mark.parametrize(
    ("parse", "text", "problem"),
    [
        (parse_homeostasis, "REFLEXES:\n  sensory:\n    - *.pem\n", "line 3: put quotes"),
        (parse_homeostasis, "REFLEXES:\n  sensory:\n    - **/keys\n", "line 3: put quotes"),
        (parse_homeostasis, "REFLEXES:\n  sensory:\n    - !keys\n", "line 3: put quotes"),
        (parse_homeostasis, "REFLEXES:\n  sensory: [\u201c.env\u201d]\n", "line 2: .* straight quotes"),
        (parse_homeostasis, "REFLEXES:\n  sensory: .env, keys/**\n", "line 2: .* write several as"),
        (parse_homeostasis, "REFLEXES:\n  motor:\n    -LICENSE\n", "line 3: .* write several as"),
        (parse_homeostasis, "REFLEXES:\n  motor:\n    - a\n      - b\n", "line 3: .* write several as"),
        (parse_homeostasis, "REFLEXES:\n  motor: |\n    a\n    b\n", "line 2: .* write several as"),
        (parse_homeostasis, "REFLEXES:\n  inhibition:\n    drop table\n    truncate\n", "line 3: .* write several as"),
        (parse_homeostasis, "REFLEXES:\n\tsensory: []\n", "line 2: a tab"),
        (parse_homeostasis, 'REFLEXES:\n  sensory: [".env"\n  motor: []\n', "line 2: what starts here"),
        (parse_homeostasis, 'MINDSET:\n  mode: "builder\n  caution: low\n', "line 2: what starts here"),
        (parse_homeostasis, "MINDSET:\n  mode: a\n   caution: low\n", "line 3: a colon is out of place"),
        (parse_homeostasis, "REFLEXES:\n  motor: [a]\n    - b\n", "line 3: this does not fit the line above"),
        (parse_homeostasis, "REFLEXES:\n  inhibition:\n    - echo: done\n", "line 3: each item of inhibition"),
        (parse_homeostasis, "REFLEXES:\n  motor: [a]\n  Motor: [b]\n", "line 3: motor is set twice"),
        (parse_homeostasis, "REFLEXES:\n  motor: []\n  sensroy: [a]\n", "line 3: this key should be spelled sensory"),
        (parse_homeostasis, "\nREFLEX:\n  motor: [a]\n", "line 2: this key should be spelled REFLEXES"),
        (parse_homeostasis, "REFLEXES:\nmotor: [a]\n", "line 2: motor should be indented"),
        (parse_homeostasis, "MINDSET: {}\n---\nREFLEXES: {}\n", "line 3: a second document"),
        (parse_homeostasis, "a: 1\nb: \x01\n", "line 2: holds a control character"),
        (parse_homeostasis, "a: &a [*a]\n", "line 1"),
        (parse_homeostasis, BOMB, "limit of 10,000 values"),
        (parse_homeostasis, "a: " + "[" * 60_000, "limit of 32 levels"),
        (parse_homeostasis, "# " * 40_000, "limit of 65,536 characters"),
        (parse_vitals, "\ngenerated_at: 10/02/2026\n", "line 2: generated_at should be an ISO time"),
        (parse_vitals, "chemical_state:\n  cortisol: high\n", "line 2: cortisol should be a whole number from 0 to 3"),
        (parse_vitals, "chemical_state:\n  inflammation: 3\n", "line 2: inflammation should be"),
        (parse_vitals, "gates:\n  block_new_features: maybe\n", "line 2: block_new_features should be true or false"),
    ],
    ids=lambda value: str(getattr(value, "__name__", value))[:40],
)
def test_a_fault_is_named_with_its_line_or_limit(parse, text, problem):
    with pytest.raises(FileError, match=problem):
        parse(text)


PIECES = st.sampled_from(
    [*"[]{}:,-*&!|>%?'\"#\\\n\t ", "<<: ", "&a ", "*a", "\\U", "%YAML 1.9\n---\n", "---\n", "9999"]
)


@settings(max_examples=300)
@given(st.lists(st.tuples(st.integers(0, 500), PIECES), max_size=4))
def test_no_damage_gives_any_other_error(slips):
    for parse, text, shape in ((parse_homeostasis, HOMEOSTASIS, Homeostasis), (parse_vitals, VITALS, Vitals)):
        for place, piece in slips:
            text = text[: place % len(text)] + piece + text[place % len(text) :]
        try:
            assert isinstance(parse(text), shape)
        except FileError as error:
            assert str(error)
