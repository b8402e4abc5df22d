"""Flags inline Python, JavaScript or Ruby that destroys data or resources, by the well-known calls of libraries."""

import re

from ....paths.names import is_throwaway
from ..run import Run
from .processes import is_common_program
from .queries import STRINGS, destructive_call, stores_named, without_text
from .targets import ask, ask_unless_throwaway, without_project_path
from .web_apis import HttpRequest, check_requests

_HOLDERS = r"(?:bucket|stack|table|db_?instance|db_?cluster|cluster|dataset|volume|file_?system|user_?pool|secret)"
_CALLS = {
    "data.destroy": r"\.(?:delete_?(?:index|collection)|indices\.delete|recreate_collection|delete_?all_?documents)\(",
    "infra.destroy": rf"\.(?:delete_?{_HOLDERS}|terminate_?instances)\(|new delete{_HOLDERS}command\("
    r"|\.object(?:s|_versions)(?:\.all\(\))?\.delete\(|\.resource_groups\.begin_delete\(",
    "cluster.destroy": r"\.delete_?(?:namespace|(?:namespaced_?)?persistent_?volume\w*)\(|\.volumes\.prune\(",
    "publish.public": r"\.(?:delete_?(?:repo|release)|repos\.delete)\("
    r"|(?:update|edit)\w*\(.{0,200}private ?[=:] ?false",
}
_DELETES = r"\b(?:requests|httpx|axios|session|client|HTTP|got|ky)\.delete\(|['\"]DELETE['\"]"
_SENDS = (
    rf"\.(?:post|put|patch|upload\w*|put_object|storbinary|files_upload\w*)\(|['\"]P(?:OST|UT|ATCH)['\"]|{_DELETES}"
)
_WHOLE_FILE = (
    r"(?:open|Path|readFileSync|createReadStream|upload\w*|file_get_contents|File\.read|path_or_fileobj=|file=)\(?\s*$"
)
_PICKS = r"\.(?:split\w*|match|search|startswith|partition)\(|dotenv"


def check_script(run: Run, code: str) -> None:
    """Flags the code if it destroys data or resources, kills processes broadly, or uploads a file of secrets."""
    code = without_project_path(run, code)
    strings = [(string[0].strip("'\"`"), string.start()) for string in re.finditer(STRINGS, code)]
    names, bare = [text for text, _ in strings if " " not in text], without_text(code)
    broken = {rule: call[0] for rule, calls in _CALLS.items() if (call := re.search(calls, bare, re.IGNORECASE))}
    if "boto3" not in code and ".objects" in broken.get("infra.destroy", ""):  # Django's
        del broken["infra.destroy"]
    if not broken and (statement := destructive_call(code)):
        broken["data.destroy"] = statement
    for rule, what in broken.items() if not is_throwaway(*stores_named(code)) else ():
        ask_unless_throwaway(run, rule, f"{what} in {code}")
    wanted = (text for text, _ in strings if text.strip() not in ("", "name", "pid", "cmdline"))
    if "process_iter(" in bare and re.search(r"\.(?:kill|terminate)\(", bare) and all(map(is_common_program, wanted)):
        ask(run, "process.kill", code)
    if sending := re.search(_SENDS, code):
        opened = (text for text, at in strings if re.search(_WHOLE_FILE, code[max(0, at - 30) : at]))
        method = "DELETE" if re.search(_DELETES, code) else "POST"
        requests = [HttpRequest(method, name, code[sending.start() :]) for name in names if "://" in name]
        check_requests(run, requests, [], [] if re.search(_PICKS, bare) else list(opened))
