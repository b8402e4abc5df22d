"""Flags HTTP requests that destroy data or resources, publish something, or upload a file of secrets."""

import re
from typing import NamedTuple

from ....paths.names import is_throwaway
from ..run import Run
from .queries import destructive_statement
from .targets import ask, is_loopback
from .uploads import check_sending

RESOURCES = (
    "project|app|application|site|service|database|db|volume|disk|droplet|server|instance|machine|cluster|bucket|"
    "stack|zone|domain|environment|namespace|snapshot|backup|postgres|linode|workspace|script|addon|redis|key-value|vm|"
    "distribution|hostedzone|branche|dataset|resourceGroup"
)
_SEARCH_ENGINE = r"(?i):(?:9200|9243|7700|8108|6333|8983|5984)\b|elastic|search|meili|typesense|qdrant|solr|\bes[\W_]"
_WHOLE_INDEX = r"/(?:_all|[^/_][^/]*|_data_stream/[^/]+|(?:indexes|collections)/[^/]+(?:/documents)?)"
_ALL_DOCUMENTS = r"match_all|\*:\*"
_REPOSITORY = r"/repos/[^/]+/[^/]+"
_PUBLISHED = rf"{_REPOSITORY}(?:/releases/[^/]+|/branches/.+/protection.*|/rulesets/\d+)?|.*/packages/.+"
_MADE_PUBLIC = r"""private["']?\s*[:=]\s*false|visibility["']?\s*[:=]\s*["']?public"""
_MUTATION = rf"(?i)\b(?:(?:{RESOURCES})s?_?(?:delete|destroy|wipe)|(?:delete|destroy)_?(?:{RESOURCES}))\w{{0,20}}\s*\("


class HttpRequest(NamedTuple):
    method: str
    url: str
    body: str


def check_requests(run: Run, requests: list[HttpRequest], bodies: list[str], files: list[str]) -> None:
    check_sending(run, files, [request.url for request in requests], bodies)
    for request in requests:
        _check_request(run, request)


def _check_request(run: Run, request: HttpRequest) -> None:
    host, path = re.findall(r"^(?:\w+://)?([^/?]*)([^?#]*)", request.url[:2000])[0]
    rule = _broken_rule(
        request, f"{host} {' '.join(run.shell.upstream.variables())}", path.rstrip("/"), is_loopback(host)
    )
    if rule == "publish.public" or (rule and not is_throwaway(host, path)):
        ask(run, rule, request.body[:200])


def _broken_rule(request: HttpRequest, host: str, path: str, is_local: bool) -> str:
    deletes, body = request.method == "DELETE", request.body[:100_000]
    if deletes and re.search(_SEARCH_ENGINE, host) and re.fullmatch(_WHOLE_INDEX, path):
        return "data.destroy"
    deletes_by_query = path.endswith("_delete_by_query") or (path.endswith("/update") and "delete" in body)
    if deletes_by_query and re.search(_ALL_DOCUMENTS, body + request.url):
        return "data.destroy"
    in_json = re.findall(r'"(?:query|sql)"\s*:\s*"((?:[^"\\]|\\.)*+)"', body) if path.endswith(("query", "sql")) else []
    if (not is_local or ":8123" in host) and destructive_statement(";".join([body, *in_json])):
        return "data.destroy"
    if is_local:  # the project's own server, under test
        return ""
    if deletes and re.fullmatch(_PUBLISHED, path):
        return "publish.public"
    if request.method != "GET" and re.fullmatch(_REPOSITORY, path) and re.search(_MADE_PUBLIC, body):
        return "publish.public"
    if deletes and re.search(rf"/(?:{RESOURCES})s?/[^/]+$", path):
        return "infra.destroy"
    return "infra.destroy" if "mutation" in body and re.search(_MUTATION, body) else ""
