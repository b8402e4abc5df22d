import pytest

from hookledger.hooks.gate.model import Reflexes
from hookledger.hooks.gate.policy.engine import decide
from tests.hooks.gate.calls import DEFAULT, PROJECT, bash, call

REFLEXES = Reflexes(
    PROJECT,
    sensory=(".env", "secrets/**", "*.sqlite"),
    motor=("db/migrations/**", "LICENSE"),
    inhibition=("drop database", "terraform * -auto-approve", "delete_cluster"),
)


@pytest.mark.parametrize(
    ("made", "rule"),
    [
        (call("Read", {"file_path": f"{PROJECT}/services/api/.env"}), "reflex.sensory"),
        (call("Read", {"file_path": "src/../secrets/a/b.txt"}), "reflex.sensory"),
        (call("Grep", {"pattern": "x", "path": "secrets"}), "reflex.sensory"),
        (call("Grep", {"pattern": "x", "glob": "**/*.{sqlite,db}"}), "reflex.sensory"),
        (call("Glob", {"pattern": "secrets/**"}), "reflex.sensory"),
        (bash("cd secrets && head -1 token"), "reflex.sensory"),
        (bash("cat .env*"), "reflex.sensory"),
        (bash("source .env"), "reflex.sensory"),
        (bash("wc -l < .env"), "reflex.sensory"),
        (bash("git show HEAD:.env"), "reflex.sensory"),
        (bash("python3 -c \"print(open('.env').read())\""), "reflex.sensory"),
        (call("Read", {"file_path": ".ENV"}), ""),
        (call("Read", {"file_path": ".env.example"}), ""),
        (call("Read", {"file_path": "docs/secrets/a.md"}), ""),
        (call("Read", {"file_path": "/home/dev/other/.env"}), ""),
        (call("Grep", {"pattern": ".env"}), ""),
        (bash("echo .env >> .gitignore; grep -n .env README.md; cat src/*"), ""),
        (call("Edit", {"file_path": "db/migrations/1.sql"}), "reflex.motor"),
        (call("Delete", {"file_path": "vendor/LICENSE"}), "reflex.motor"),
        (bash("echo x >> db/migrations/1.sql"), "reflex.motor"),
        (bash("sed -i s/a/b/ db/migrations/*.sql"), "reflex.motor"),
        (bash("cp 2.sql db/migrations/"), "reflex.motor"),
        (bash("git rm db/migrations/1.sql"), "reflex.motor"),
        (bash("mv db/migrations /tmp"), "reflex.motor"),
        (bash("rm -rf db"), "reflex.motor"),
        (bash("cat db/migrations/1.sql > db/schema.sql; rm -rf build db/cache"), ""),
        (bash("psql -c 'DROP   Database shop'"), "reflex.inhibition"),
        (bash("cd infra && terraform destroy -auto-approve"), "reflex.inhibition"),
        (call("mcp__db__query", {"steps": [{"sql": "drop\ndatabase shop"}]}), "reflex.inhibition"),
        (call("mcp__cloud__delete_cluster", {}), "reflex.inhibition"),
        (bash("echo terraform apply -auto-approve"), ""),
        (call("Write", {"file_path": "a.sql", "content": "drop database"}), ""),
    ],
    ids=lambda value: value if isinstance(value, str) else f"{value.tool} {value.input}",
)
def test_reflexes_deny_what_they_name_and_nothing_else(made, rule):
    decision = decide(made, DEFAULT, REFLEXES)
    assert (decision.verdict, decision.rule) == ("deny" if rule else "abstain", rule)


def test_a_glob_or_a_link_that_reaches_a_protected_file_is_denied(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/shop.sqlite").touch()
    (tmp_path / "alias").symlink_to("data/shop.sqlite")
    reflexes = REFLEXES._replace(root=str(tmp_path))
    for command in ("cat data/*", "cat alias"):
        assert decide(bash(command, project=tmp_path), DEFAULT, reflexes).rule == "reflex.sensory"


def test_blank_patterns_match_nothing():
    blank = Reflexes(PROJECT, ("",), (" ",), ("", " "))
    assert decide(bash("cat a > b"), DEFAULT, blank).verdict == "abstain"


@pytest.mark.parametrize(
    ("made", "reached"),
    [
        ("grep -r x .", "api/.env"),
        ("cd api && grep -rn x", "api/.env"),
        ("grep -r x a*", "api/.env"),
        ("grep -r --exclude=.env x .", "secrets/deep/token"),
        ("rg x", "secrets/deep/token"),
        ("rg -uu x api", "api/.env"),
        ({"pattern": "x", "output_mode": "content"}, "secrets/deep/token"),
        ("grep -r --exclude=.env --exclude-dir=secrets x .", ""),
        ("grep -r --include='*.py' x .", ""),
        ("grep -r x src; grep -rl x .", ""),
        ("rg --hidden x api; rg -g '!secrets/**' x; rg -t py x", ""),
        ({"pattern": "x"}, ""),
        ({"pattern": "x", "output_mode": "content", "path": "api"}, ""),
    ],
)
def test_a_search_is_denied_only_if_it_would_show_a_protected_file(tmp_path, made, reached):
    for name in ("api/.env", "api/main.py", "secrets/deep/token", "src/secrets/a.py"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / ".gitignore").write_text(".env\n")
    made = bash(made, project=tmp_path) if isinstance(made, str) else call("Grep", made, project=tmp_path)
    decision = decide(made, DEFAULT, REFLEXES._replace(root=str(tmp_path)))
    assert decision.rule == ("reflex.sensory" if reached else "")
    assert reached in decision.target


@pytest.mark.parametrize("written", ["Mes donn\xe9es", "Mes donne\u0301es", "Mes\xa0donn\xe9es"])
@pytest.mark.parametrize("name", ["Mes donn\xe9es", "Mes donne\u0301es"])
def test_a_reflex_holds_for_a_name_that_looks_the_same(tmp_path, written, name):
    (tmp_path / name).mkdir()
    (tmp_path / name / "a").touch()
    reflexes = Reflexes(str(tmp_path), (written,), (written,), (f"echo {written}",))
    commands = (f"cat '{name}/a'", "grep -r x .", f"touch '{name}/b'", f"echo {name}")
    rules = [decide(bash(command, project=tmp_path), DEFAULT, reflexes).rule for command in commands]
    assert rules == ["reflex.sensory", "reflex.sensory", "reflex.motor", "reflex.inhibition"]


def test_only_a_star_is_special_in_an_inhibition():
    reflexes = Reflexes(inhibition=("echo [ab]? *",))
    verdicts = [decide(bash(command), DEFAULT, reflexes).verdict for command in ("echo '[ab]?' now", "echo ax now")]
    assert verdicts == ["deny", "abstain"]
