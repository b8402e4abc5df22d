import pytest

from hookledger.events.config.settings import Settings
from hookledger.events.config.tables import read_settings


@pytest.mark.parametrize(
    ("toml", "words"),
    [
        ("on_error = block", 'line 1: Invalid value: put text in "quotes"'),
        ("on_error = \u201cblock\u201d", "straight quotes"),
        ('on_error =\u00a0"block"', "no-break space"),
        ("on_error =", "give a value"),
        ('on_error = "block\n', "close the quotes"),
        ('on_error: "block"', "`key = value`"),
        ("full_fsync = True", "true or false, in lower case"),
        ('[redaction]\npatterns = ["A-\\d+"]', "line 2: Unescaped '\\' in a string: put text that has backslashes in"),
        ('[redaction]\npatterns = ["a",', "close the list"),
        ("[retention]\ndays = 90d", "digits alone"),
        ("[retention]\ndays = 1\ndays = 2", "line 3: Cannot overwrite a value: this key is already set"),
        ('[retention]\ndays = "90d"', "line 2: retention.days should be a whole number"),
        ("[retention]\ndays = true", "line 2: retention.days should be a number"),
        ("retention = [3]", "retention should be a table"),
        ('on_eror = "block"', "did you mean on_error?"),
        ("[Gate]", "did you mean gate?"),
        ("[retention]\nkeep = 3", "there are days"),
        ('[retention]\non_error = "block"', "belongs at the top"),
    ],
)
def test_a_mistake_in_the_settings_is_not_obeyed_and_gets_a_remedy(machine, toml, words):
    machine.configure(toml)
    settings, problem = read_settings(machine.home)
    assert settings == Settings() and words in problem


@pytest.mark.parametrize(
    ("toml", "words"),
    [
        ('[outbox.webhooks.chat]\nurl = "http://127.0.0.1/"\nkind = []', "did you mean kinds?"),
        ('[outbox.chronos]\nbuss = "session"', "did you mean bus?"),
        ('[[gate.rules]]\nid = "a"\nverdict = "deny"\ncomand = "x"', "did you mean command?"),
        ("[prices.mine]\ninput = true\noutput = 1", "prices.mine.input should be a number"),
        ("[prices.gpt-5.5]\ninput = 1\noutput = 1", "prices.gpt-5.5 has a name with a dot"),
        ("[team]\nurl = postgresql://ann:hunter2@db/team", "quotes"),
    ],
)
def test_doctor_reports_a_mistake_in_any_table_without_its_value(machine, toml, words):
    machine.configure(toml)
    report = machine.run("doctor", code=1).stdout
    assert words in report and "hunter2" not in report
