import itertools

from hookledger.events.shell.grammar import parse_outline, parse_with_grammar
from hookledger.events.shell.syntax import Command, Fallback, Pipeline, Sequence


def shape(statement):
    """The statement as nested lists, in which sequences inside sequences are spliced in."""
    match statement:
        case Sequence():
            return [step for part in statement.steps for step in shape(part)]
        case Pipeline():
            return [("pipeline", *map(shape, statement.stages))]
        case Fallback():
            return [("fallback", shape(statement.body))]
    return [statement]


def test_a_flat_command_line_is_read_as_the_grammar_reads_it():
    for count in range(5):
        for connectors in itertools.product((";", "&&", "||", "|"), repeat=count):
            outline = [Command(), *(token for connector in connectors for token in (connector, Command())), ";"]
            assert shape(parse_outline(outline).body) == shape(parse_with_grammar(outline)), connectors


def test_only_a_semicolon_may_end_a_command_line():
    valid = [connector for connector in (";", "&&", "||", "|") if parse_outline([Command(), connector]).is_valid]
    assert valid == [";"]
