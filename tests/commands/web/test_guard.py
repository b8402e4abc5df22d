import base64
import hmac
import re
import signal
import socket
import subprocess
import urllib.request

import pytest

from hookledger.commands.web import server
from hookledger.events.system.errors import LedgerError
from tests.commands.web.browsing import PASS, PRINTED_TOKEN, TOKEN, Dashboard, stuck_session
from tests.support import BIN

PAGES = ("/", "/sessions", "/replay", "/replay/steps", "/replay/state", "/replay.html", "/audit", "/audit.csv")


@pytest.mark.parametrize("query", ["", "?token=", "?token=wrong", f"?token={TOKEN}x", "?token=%C3%A9", "?ticket="])
def test_nothing_is_served_without_the_token(dashboard, query):
    for path in (*PAGES, "/project", "/call", "/changes", "/static/base.css", "/missing", "/pass", "/token"):
        reply = dashboard.client.get(path + query)
        assert reply.status_code == 403
        assert "hookledger ui" in reply.text and TOKEN not in reply.text


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9000"}, 200),
        ({"Host": "[::1]:7337"}, 200),
        ({"Host": "localhost"}, 200),
        ({"Host": "rebound.example:7337"}, 403),
        ({"Host": "localhost.rebound.example"}, 403),
        ({"Host": "127.0.0.1:7337@rebound.example"}, 403),
        ({"Host": ""}, 403),
        ({"Origin": "http://127.0.0.1:7337"}, 200),
        ({"Origin": "http://127.0.0.1:3000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "script"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "iframe"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 200),
    ],
)
def test_only_loopback_names_and_the_dashboards_own_pages_may_read(dashboard, headers, status):
    reply = dashboard.client.get(f"/static/base.css?token={TOKEN}", headers=headers)
    assert reply.status_code == status
    assert "access-control-allow-origin" not in reply.headers


def test_browsing_changes_nothing_and_leaves_nothing_in_the_browser(dashboard, machine):
    agent = stuck_session(machine)
    before = agent.stored()
    for path in (*PAGES, "/project", "/missing"):
        headers = dashboard.client.get(f"{path}?token={TOKEN}").headers
        assert headers["content-security-policy"].startswith("default-src 'none'; script-src 'self';")
        assert (headers["cache-control"], headers["referrer-policy"]) == ("no-store", "no-referrer")
        assert "set-cookie" not in headers
        assert dashboard.client.post(f"{path}?token={TOKEN}").status_code == 405
    assert agent.stored() == before


def test_a_ticket_gives_the_token_once(dashboard):
    link = f"/?ticket={dashboard.guard.new_ticket()}"
    assert dashboard.client.get(link).headers["location"] == f"/?token={PRINTED_TOKEN}"
    assert dashboard.client.get(link).status_code == 403


def test_only_the_printed_link_gives_the_pass_and_only_the_pass_gives_a_token(dashboard):
    get = dashboard.client.get
    assert get(f"/pass?token={PRINTED_TOKEN}").text == PASS
    assert get(f"/pass?token={TOKEN}").status_code == 404
    assert PRINTED_TOKEN not in get(f"/?token={PRINTED_TOKEN}").text
    (challenge,) = re.findall('data-challenge="(.*?)"', get("/?token=old").text)
    signed = {
        "Hookledger-Signature": base64.b64encode(hmac.digest(PASS.encode(), challenge.encode(), "sha256")).decode()
    }
    assert get("/token", headers=signed).text == TOKEN
    for headers in ({"Hookledger-Signature": PASS}, signed | {"Origin": "http://127.0.0.1:3000"}):
        assert get("/token", headers=headers).status_code == 403
    assert Dashboard().client.get("/token", headers=signed).status_code == 403, "a later run asks anew"


def test_a_pass_lasts_but_holds_for_one_port(inside):
    with server.listen(0) as one, server.listen(0) as other:
        assert server.lasting_pass(one) == server.lasting_pass(one) != server.lasting_pass(other)


def test_a_link_from_elsewhere_starts_no_download(dashboard):
    assert "pass.js" in dashboard.client.get("/audit?token=old").text
    assert "pass.js" not in dashboard.client.get("/report.zip?token=old").text


def test_a_taken_port_is_named_or_else_avoided(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as other:
        taken = other.getsockname()[1]
        with pytest.raises(LedgerError, match=f"port {taken}: it is taken"):
            server.listen(taken)
        monkeypatch.setattr(server, "DEFAULT_PORT", taken)
        with server.listen(None) as listener:
            assert listener.getsockname()[0] == "127.0.0.1" and listener.getsockname()[1] != taken


def test_the_command_announces_changes_and_stops_quietly_with_a_stream_open(machine):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([BIN / "hookledger", "ui", "--port", "0"], env=machine.env, **pipes) as process:
        try:
            link = process.stdout.readline().strip().replace("/?", "/changes?")
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(link, timeout=60) as stream:
                versions = (line for line in stream if line.startswith(b"data:"))
                assert next(versions).startswith(b"data: 0-")
                machine.hook("Notification", message="hello")
                assert next(versions).startswith(b"data: 1-")
                process.send_signal(signal.SIGINT)
                _, errors = process.communicate(timeout=60)
        finally:
            process.kill()
    assert (process.returncode, len(errors.splitlines())) == (0, 1)
