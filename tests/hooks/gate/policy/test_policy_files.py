import pytest

from hookledger.events.system.home import Home
from hookledger.hooks.gate.policy.engine import decide
from hookledger.hooks.gate.policy.loading import load_policy
from tests.hooks.gate.calls import bash, call, rule_for


@pytest.fixture
def policy_of(tmp_path):
    home = Home(tmp_path / "ledger")
    home.make()

    def load(user="", project=""):
        (tmp_path / "ledger/config.toml").write_text(user)
        (tmp_path / ".hookledger.toml").write_text(project)
        return load_policy(home, str(tmp_path))

    return load


def rule(verdict, name="mine", **keys):
    return f'[[gate.rules]]\nid = "{name}"\nverdict = "{verdict}"\n' + "".join(
        f"{k} = {v!r}\n" for k, v in keys.items()
    )


def test_the_digest_follows_the_settings_and_not_the_text(policy_of):
    plain = policy_of()
    assert policy_of("# a note\n[outbox]\nanything = 1\n").digest == plain.digest
    assert policy_of('[gate]\nprofile = "strict"\n').digest != plain.digest
    assert (plain.sources, plain.problems) == ((), ())


@pytest.mark.parametrize(
    ("tool", "denied"),
    [("WebFetch", True), ("mcp__db__drop_table", True), ("mcp__unknown__drop_table", True), ("mcp__db__query", False)],
)
def test_tools_are_denied_by_name_or_glob(policy_of, tool, denied):
    policy = policy_of('[gate]\ndeny_tools = ["WebFetch", "mcp__db__drop_*", "mcp__prod__*"]')
    assert (decide(call(tool, {}), policy).rule == "tool.denied") == denied


@pytest.mark.parametrize(
    ("command", "matched"),
    [
        ("terraform apply", True),
        ("cd infra && timeout 9 /usr/bin/terraform -chdir=x apply -auto-approve", True),
        ("bash -c 'terraform \"apply\"'", True),
        ("terraform plan", False),
        ("echo terraform apply", False),
    ],
)
def test_a_command_rule_matches_what_would_run(policy_of, command, matched):
    decision = decide(bash(command), policy_of(project=rule("deny", command="terraform apply", reason="Use CI.")))
    assert (decision.verdict == "deny" and decision.reason.endswith("Use CI.")) == matched


def test_a_path_rule_covers_file_tools_and_commands(policy_of):
    policy = policy_of(rule("ask", path="*.lock", access="write", matches=["a/uv.lock"], ignores=["lock.py"]))
    assert decide(call("Edit", {"file_path": "uv.lock"}), policy).verdict == "ask"
    assert (rule_for("rm web/yarn.lock", policy), rule_for("cat uv.lock", policy)) == ("mine", "")


@pytest.mark.parametrize(
    ("command", "verdict"),
    [
        ("npm test", "allow"),
        ("npm test -- --watch 2>&1 && git status > /dev/null", "allow"),
        ("npm test && make deploy", "abstain"),
        ("npm --prefix x test", "abstain"),
        ("./npm test", "abstain"),
        ("npm test $(make deploy)", "abstain"),
        ("npm ${STEP:-test}", "abstain"),
        ("NODE_OPTIONS=--require=x npm test", "abstain"),
        ("npm test > package.json", "abstain"),
        ("npm test 'unclosed", "abstain"),
        ("git reset --hard", "ask"),
    ],
)
def test_an_allow_rule_approves_only_a_call_that_it_wholly_covers(policy_of, command, verdict):
    policy = policy_of(rule("allow", command="npm test") + rule("allow", "git", command="git"))
    assert decide(bash(command), policy).verdict == verdict


def test_an_allow_rule_may_name_a_tool_or_a_path(policy_of):
    policy = policy_of(rule("allow", tool="mcp__docs__*") + rule("allow", "docs", path="docs/**", access="write"))
    made = [
        call("mcp__docs__find", {}),
        call("Write", {"file_path": "docs/a"}),
        call("Write", {"file_path": "docs/../a"}),
    ]
    assert [decide(each, policy).verdict for each in made] == ["allow", "allow", "abstain"]


def test_an_allow_rule_for_one_server_does_not_approve_an_unknown_one(policy_of):
    policy = policy_of(rule("allow", tool="mcp__docs__find"))
    assert decide(call("mcp__unknown__find", {}), policy).verdict == "abstain"


def test_a_project_may_only_tighten(policy_of):
    loosening = (
        '[gate]\nprofile = "default"\nmode = "observe"\ndisable = ["privilege.sudo"]\ndeny_tools = ["WebFetch"]\n'
    )
    policy = policy_of('[gate]\nprofile = "strict"', loosening + rule("allow", command="make"))
    assert (policy.profile, policy.mode, policy.disable, policy.rules) == ("strict", "enforce", (), ())
    assert policy.deny_tools == ("WebFetch",)
    assert [problem.split(": ")[1] for problem in policy.problems] == ["line 3", "line 4", "line 8"]


def test_a_user_turns_off_a_rule_of_their_own_but_not_the_projects(policy_of):
    user = '[gate]\ndisable = ["mine"]\n' + rule("deny", command="make")
    policy = policy_of(user, rule("ask", command="just"))
    assert (rule_for("make", policy), rule_for("just", policy)) == ("", "mine")


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("[gate]\n\nmode = observe", "line 3: Invalid value"),
        ('[gate]\nmode = "watch"', "line 2: gate.mode should be 'enforce' or 'observe'"),
        ("[gate]\nprofil = 1", "line 2: gate.profil is not a known setting"),
        ('[gate]\ndeny_tools = "Bash"', "line 2: gate.deny_tools should be a list"),
        ('[gate]\ndisable = ["git.discrad"]', "line 2: gate.disable: no rule is called 'git.discrad'; did you mean"),
        ('\ndeny_tools = ["Bash"]', "line 2: deny_tools is misplaced"),
        ("[gate]\nrules = [1]", "line 2: gate.rules should be tables, each headed [[gate.rules]]"),
        ('gate = ["strict"]', "line 1: gate should be a table"),
        ('[gate.rules]\nid = "a"', "line 1: gate.rules should be tables"),
        (rule("deny"), "line 2: rule 'mine': give it a command, a tool or a path"),
        (rule("deny", command="a") + rule("ask", command="b"), "line 6: rule 'mine': each rule needs an id of its own"),
        (rule("deny", command="curl | sh"), "line 4: rule 'mine': command matches one program"),
        (rule("deny", command="a b", matches=["a c"]), "line 5: rule 'mine': it does not match its example 'a c'"),
        (rule("ask", tool="Web*", ignores=["WebFetch"]), "line 5: rule 'mine': it matches its example 'WebFetch'"),
        (rule("deny", path="*" * 301), "line 4: rule 'mine': path should be 1 to 300 characters"),
    ],
)
def test_a_broken_file_is_reported_with_its_line_and_the_last_good_policy_stays(policy_of, text, problem):
    good = policy_of('[gate]\ndeny_tools = ["WebFetch"]')
    broken = policy_of(text)
    assert f"config.toml: {problem}" in broken.problems[0]
    assert broken._replace(problems=()) == good


def test_examples_cannot_hold_up_a_hook_for_long(policy_of, monkeypatch):
    monkeypatch.setattr("hookledger.hooks.gate.policy.policy_file.MAX_SECONDS_FOR_EXAMPLES", -1)
    policy = policy_of(project=rule("deny", command="a", matches=["a"]))
    assert "line 5: rule 'mine': the file's examples take more than" in policy.problems[0]


def test_patterns_that_would_hang_a_backtracking_matcher_are_harmless(policy_of):
    stars = "*a" * 60 + "b"
    policy = policy_of(project=rule("deny", command=f"x {stars}") + rule("deny", "deep", path="**/a/" * 30 + stars))
    assert policy.problems == ()
    assert rule_for(f"x {'a' * 2000} {'a/' * 500}", policy) == ""


ALIKE = ["Mes donn\xe9es", "Mes donne\u0301es", "Mes\xa0donn\xe9es", "Mes donn\xe9es\u200b", " Mes donn\xe9es "]


@pytest.mark.parametrize("written", ALIKE)
@pytest.mark.parametrize("folder", ALIKE)
def test_a_path_rule_stops_names_that_look_the_same_but_approves_only_its_own(policy_of, written, folder):
    made = call("Read", {"file_path": f"a/{folder}/b"})
    denying, allowing = (policy_of(rule(verdict) + f'path = "{written}"') for verdict in ("deny", "allow"))
    assert decide(made, denying).rule == "mine"
    assert decide(made, allowing).verdict == ("allow" if written == folder else "abstain")
    assert decide(call("Read", {"file_path": "a/Mes donnees/b"}), denying).verdict == "abstain"


@pytest.mark.parametrize(("written", "run"), [("e\u0301", "\xe9"), ("\xe9", "e\u0301")])
def test_a_command_rule_matches_an_accent_however_it_is_stored(policy_of, written, run):
    assert rule_for(f"make d{run}ployer", policy_of(rule("deny", command=f"make d{written}ployer"))) == "mine"


@pytest.mark.parametrize("name", ["webfetch", "WEB*", " WebFetch\xa0", "\uff37ebFetch"])
def test_a_tool_is_denied_however_its_name_is_typed(policy_of, name):
    listed, ruled = policy_of(f'[gate]\ndeny_tools = ["{name}"]'), policy_of(rule("deny") + f'tool = "{name}"')
    assert [decide(call("WebFetch", {}), policy).rule for policy in (listed, ruled)] == ["tool.denied", "mine"]
    assert listed.problems == ruled.problems == ()


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ('[gate]\ndeny_tools = ["WebFetch, WebSearch"]\n', "line 2: 'WebFetch, WebSearch' names no tool"),
        ('[gate]\ndeny_tools = ["Bash(rm:*)"]\n', "line 2: 'Bash(rm:*)' names no tool"),
        (rule("ask", "other", tool="Edit|Write"), "line 4: 'Edit|Write' names no tool"),
        (rule("ask", "other", tool="WebFetch."), "line 4: 'WebFetch.' names no tool"),
        ('[gates]\nprofile = "strict"\n', "line 1: 'gates' is ignored"),
        ('[[gate_rules]]\nid = "a"\n', "line 1: 'gate_rules' is ignored"),
        ('[hookledger.gate]\nprofile = "strict"\n', "line 1: 'hookledger' is ignored"),
    ],
)
@pytest.mark.parametrize("file", ["user", "project"])
def test_what_can_never_apply_is_reported_and_the_other_rules_hold(policy_of, file, text, problem):
    policy = policy_of(**{file: text + rule("deny", command="make")})
    (reported,) = policy.problems
    assert problem in reported
    assert rule_for("make", policy) == "mine"
