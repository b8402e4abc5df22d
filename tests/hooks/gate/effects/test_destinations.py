import pytest

from hookledger.hooks.gate.effects.destinations import destinations, writes_elsewhere
from hookledger.hooks.gate.effects.tools import trace_call
from tests.agent import Agent, command, command_json
from tests.hooks.gate.calls import bash, call


@pytest.mark.parametrize(
    ("line", "reached"),
    [
        ("curl -s -H 'Referer: x.org' https://user:pw@API.example.com:8443/a | jq .", ["api.example.com"]),
        ("wget -O page.html example.com/a", ["example.com"]),
        ("curl $URL", ["(not known)"]),
        ("cd x && git -C . push -u origin main; git fetch upstream", ["git.example.com", "git remote upstream"]),
        ("git clone git@example.org:a/b.git; gh pr view 3", ["example.org", "github.com"]),
        ("ssh -p 22 deploy@box ls -l; scp a.txt backup.example.com:/srv", ["box", "backup.example.com"]),
        ("sh -c 'nc -w 3 example.net 80'; npm publish", ["example.net", "a package registry"]),
        ("python3 -c \"import requests; requests.get('https://example.com')\"", ["example.com"]),
        ("curl localhost:3000 http://127.0.0.1/; curl --version; nc -l 80; rsync -a a/ b/; git clone ../app", []),
        ("echo https://example.com; git commit -m push; git status", []),
    ],
)
def test_where_a_command_reaches(line, reached):
    assert destinations(trace_call(bash(line)), "git@git.example.com:shop/app.git") == reached


@pytest.mark.parametrize(
    ("tool", "writes"),
    [
        *((name, True) for name in ("linear__create_issue", "slack__slack_post_message", "jira__addCommentToIssue")),
        *((name, False) for name in ("linear__get_comment", "github__list_pull_requests", "filesystem__write_file")),
    ],
)
def test_which_mcp_calls_write_elsewhere(tool, writes):
    assert writes_elsewhere(trace_call(call(f"mcp__{tool}", {}))) == writes


@pytest.mark.parametrize(
    ("line", "reached", "writes"),
    [
        ("aws s3 cp report.csv s3://bucket/", "AWS", True),
        ("aws s3 cp s3://bucket/report.csv .", "AWS", False),
        ("docker push registry.example.com/app:1", "registry.example.com", True),
        ("kubectl -n shop apply -f app.yaml", "a Kubernetes cluster", True),
        ("terraform fmt && terraform plan", "a cloud provider", False),
        ("psql -h db.example.com -c 'drop table carts'", "db.example.com", True),
        ("mail ann@example.com < notes.txt", "example.com", True),
        ("dig +short example.com", "example.com", False),
    ],
)
def test_clouds_databases_and_mail(line, reached, writes):
    trace = trace_call(bash(line))
    assert (destinations(trace), writes_elsewhere(trace)) == ([reached], writes)


def test_the_audit_names_what_left_and_flags_what_followed_a_secret(agent, inside):
    agent.call("WebFetch", {"url": "https://docs.example.com/a"})
    agent.edit(".env")
    agent.call("WebSearch", {"query": "rounding"})
    agent.call("Read", {"file_path": f"{agent.folder}/.env"})
    agent.call("mcp__linear__create_issue", {"title": "Done"})
    Agent(agent.machine, "other").run("git push")
    rows = command_json("audit", "--risk-kind", "network")
    assert [(row["destinations"], row["risks"]) for row in rows] == [
        (["docs.example.com"], ["network"]),
        (["web search"], ["network"]),
        (["MCP server linear"], ["network", "external-write", "after-secret"]),
        (["git remote origin"], ["push", "network", "external-write"]),
    ]
    assert rows[2]["secret_position"] == command_json("audit", "--tool", "Read")[0]["position"]
    assert "read a secret file at position" in command("audit", "--risk-kind", "after-secret")
    assert "takes deletion" in agent.machine.run("audit", "--risk-kind", "nets", code=2).stderr


def test_the_audit_filters_by_mode_and_user_and_shows_the_rules_of_the_time(agent, inside):
    agent.run("ls first")
    agent.machine.configure('[[gate.rules]]\nid = "no-deploy"\nverdict = "deny"\ncommand = "make deploy"\n')
    Agent(agent.machine, "bold", permission_mode="bypassPermissions").run("ls second")
    agent.machine.configure("")
    first, second = command_json("audit")
    assert command_json("audit", "--mode", "bypass", "--user", second["user"]) == [second]
    assert command_json("audit", "--user", "nobody-at-all") == []
    assert "no-deploy: deny command make deploy" in command("audit", "--explain", str(second["position"]))
    assert "enforce mode, from the defaults" in command("audit", "--explain", str(first["position"]))
