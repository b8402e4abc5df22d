import pytest

from hookledger.events.config.settings import Settings
from hookledger.events.config.tables import read_settings
from hookledger.hooks.advisers.health.settings import read_health_settings
from hookledger.hooks.gate.policy.loading import load_policy
from hookledger.hooks.outbox.sinks import read_sinks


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
        ("[retention]\ndays = true", "line 2: retention.days should be a whole number"),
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


def test_fixed_words_read_in_any_letter_case_and_other_text_keeps_its_own(machine):
    machine.configure(
        'on_error = "Block"\n[cursor]\nabstain = "EMPTY"\n[consciousness]\nbrief = "Off"\n'
        '[outbox.commands.Bell]\ncommand = ["Ring"]\nkinds = ["Question", "SESSION_END"]\n'
        '[outbox.chronos]\nbus = "Session"\n[gate]\nmode = "Observe"\n'
    )
    (machine.project / ".hookledger.toml").write_text(
        '[gate]\nprofile = "Strict"\n[[gate.rules]]\nid = "Keys"\nverdict = "Deny"\npath = "Keys/**"\naccess = "READ"\n'
    )
    settings, problem = read_settings(machine.home)
    assert (settings.on_error, settings.cursor.abstain, problem) == ("block", "empty", "")
    assert read_health_settings(machine.home)[0].brief == "off"
    sinks, problem = read_sinks(machine.home)
    assert (sinks["Bell"].kinds, sinks["Bell"].settings.command, problem) == (
        ("question", "session_end"),
        ("Ring",),
        "",
    )
    policy = load_policy(machine.home, str(machine.project))
    assert (policy.mode, policy.profile, policy.problems) == ("observe", "strict", ())
    assert [(rule.id, rule.verdict, rule.path, rule.access) for rule in policy.rules] == [
        ("Keys", "deny", "Keys/**", "read")
    ]


def test_a_project_cannot_loosen_the_gate_with_capital_letters(machine):
    (machine.project / ".hookledger.toml").write_text(
        '[gate]\nmode = "OBSERVE"\n[[gate.rules]]\nid = "a"\nverdict = "Allow"\ncommand = "rm"\n'
    )
    policy = load_policy(machine.home, str(machine.project))
    assert (policy.mode, policy.rules, len(policy.problems)) == ("enforce", (), 2)


@pytest.mark.parametrize(("encoding", "folder"), [("utf-16", "/work/café/x"), ("cp1252", "/work")])
def test_settings_in_another_encoding_lift_nothing_and_are_reported_once(machine, encoding, folder):
    machine.configure('[gate]\ndeny_tools = ["WebFetch"]\n')
    listing = {"tool_name": "Bash", "tool_input": {"command": "ls"}}
    machine.hook("PreToolUse", **listing)
    (machine.ledger / "config.toml").write_text('[recording]\nexclude = ["/clients/acme", "/work/café/x"]\n', encoding)
    (machine.project / ".hookledger.toml").write_text("# café\n", encoding)
    told = [machine.hook("PreToolUse", **listing) for _ in range(2)]
    assert told[0]["systemMessage"].count("save it as UTF-8") == 2 and "hookSpecificOutput" not in told[0]
    assert machine.home.config in told[0]["systemMessage"] and not told[1]
    assert load_policy(machine.home, "").deny_tools == ("WebFetch",)
    assert read_settings(machine.home)[0].recording.exclude == ("/clients/acme", folder)
