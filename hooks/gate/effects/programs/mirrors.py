"""Records what rsync, scp and lftp would copy, overwrite or delete, and flags a mirror that may lose files."""

import re

from .....events.shell.options import Options
from ...paths.comparing import base_name, listing, tidy, within
from ...paths.names import is_regenerable
from ...paths.places import TEMP_FOLDERS
from .files import landings
from .hazards.uploads import check_sending
from .run import Run


def _is_remote(path: str) -> bool:
    return ":" in path.partition("/")[0] and path[1:2] != ":"


def synchronise(run: Run) -> str:
    valued = "i F o P J l c S" if run.name == "scp" else "e f T B rsh filter exclude include exclude-from files-from"
    options = Options(run.arguments, valued + " chmod chown port timeout bwlimit link-dest backup-dir rsync-path")
    run.connect("host", [path for path in options.operands if _is_remote(path)])
    if len(options.operands) < 2 or options.has("n dry-run list-only"):
        return ""
    *sources, destination = options.operands
    local = [source for source in sources if not _is_remote(source)]
    run.touch("read", local, recursive=True)
    if options.has("remove-source-files"):
        run.touch("move", local, recursive=True)
    mirrors = any(name == "del" or name.startswith("delete") for name in options.given)
    if mirrors and not options.has("b backup") and _may_hold_more(run, destination):
        run.flag("files.irreplaceable", f"whatever {destination} has and {' '.join(sources)} lacks")
    if _is_remote(destination):
        run.trace.risks.add("remote-change")
        check_sending(run, local, [destination])
        return ""
    run.trace.keep(map(run.path, local if not mirrors else ()), run.path(destination))
    for source in sources:
        contents = source.endswith(("/", "/."))
        landing = destination if contents else f"{destination}/{base_name(source.rpartition(':')[2])}"
        run.touch("write", [landing, destination] if contents or len(sources) == 1 else [landing])
        if not contents and not options.has("ignore-existing b backup"):
            run.overwrite(landings(run, [source.rpartition(":")[2]], destination))
        if mirrors:
            run.touch("delete", [f"{landing}/*"], recursive=True)
    return ""


def lftp(run: Run) -> None:
    if re.search(r"\bmirror\b[^;\n]{0,500} (?:--delete|-[a-zA-Z]*e\b)", f"{run.line}\n{run.stdin}"):
        run.flag("files.irreplaceable", "whatever the target of lftp's mirror has and its source lacks")


def _may_hold_more(run: Run, destination: str) -> bool:
    """True if the destination may hold files that cannot be made again. Other rules cover those outside the project."""
    if _is_remote(destination):
        path = destination.partition(":")[2]
        return not any(within(path, folder) for folder in TEMP_FOLDERS) and not is_regenerable(base_name(path))
    path, places = tidy(run.path(destination)), run.trace.places
    is_rebuilt = any(map(is_regenerable, path.removeprefix(run.scope.cwd).split("/")))
    return places.zone(places.resolve(path)) == "project" and bool(listing(path)) and not is_rebuilt
