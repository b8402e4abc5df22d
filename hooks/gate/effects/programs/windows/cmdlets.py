"""The table of the cmdlets that the gate knows, with their parameters, and those followers that need no file."""

import re

from ......events.shell.powershell.cmdlets import Bound, bind
from ....paths.comparing import BREAK, FETCHED, SOME, UNKNOWN
from ..hazards.targets import ask, ask_unless_throwaway
from ..interpreters import follow_script
from ..run import Run
from . import files, pipelines
from .values import Cmdlet, as_path, items, lines, paths, piped_items

_CLOUD_REMOVALS = re.compile(r"remove-(?:az|ec2|s3|rds|cfn|ddb|eks|gce|gcs|vm$)")


def evaluate(run: Run, given: Bound) -> str:
    run.flag("strict.eval")
    code = ("\n".join(given.get("command", ())) or run.stdin or "").replace(BREAK, "\n")
    return follow_script(run, code, run.scope, "powershell")


def _request(run: Run, given: Bound) -> str:
    options = {"-X": given.get("method"), "--data-raw": given.get("body"), "-o": paths(run, given, "outfile")}
    options |= {"-T": paths(run, given, "infile"), "-F": [f"a=@{path}" for path in paths(run, given, "form")]}
    words = [word for option, values in options.items() for value in items(values or ()) for word in (option, value)]
    piped = ["--data-binary", "@-"] if run.piped else []
    return run.execute(["curl", *words, *piped, *items(given.get("uri", ()))])


def _transfer(run: Run, given: Bound) -> str:
    return _request(run, {"uri": given.get("source", []), "outfile": given.get("destination", [])})


def _start(run: Run, given: Bound) -> str:
    if "".join(given.get("verb", ())).lower() == "runas":
        run.flag("privilege.sudo")
    # The arguments are joined into one line, which the program splits again.
    line = " ".join(items(given.get("argumentlist", ())))
    words = [word.strip('"') for word in re.findall(r'"[^"]*"|\S+', line)]
    for program in paths(run, given)[:1]:
        run.execute([program, *words], run.subshell("".join(paths(run, given, "workingdirectory")[:1])))
    return SOME


def _query(run: Run, given: Bound) -> str:
    options = {"-S": "serverinstance", "-d": "database", "-Q": "query"}
    return run.execute(
        ["sqlcmd", *(word for flag, name in options.items() for value in given.get(name, ()) for word in (flag, value))]
    )


def _set_in_the_registry(run: Run, given: Bound) -> str:
    if "environment" in "".join(given.get("path", ())).lower():
        run.execute(["setx", "".join(given.get("name", ())), "".join(given.get("value", ()))])
    return ""


def _mail(run: Run, given: Bound) -> str:
    return run.execute(["mail", *paths(run, given, "attachments")])


def _breaking(rule: str) -> Cmdlet:
    def follow(run: Run, given: Bound) -> str:
        ask(run, rule)
        return ""

    return follow


def _each_member(run: Run, given: Bound) -> str:
    """Follows `ForEach-Object Name`. With a block, the cmdlet was read as a loop."""
    name = "".join(given.get("membername", ())).lower()
    return run.shell.run_words([f".{name}", BREAK.join(piped_items(run))], run.scope, None, "expression")


_CHOOSING = "filter= include= exclude="
_WRITING = "encoding= append force nonewline"
_ROWS: dict[str, tuple[str, Cmdlet]] = {
    "remove-item": (f"path# recurse force {_CHOOSING}", files.remove),
    "get-childitem": (
        "path# filter# recurse force file directory name include= exclude= depth= attributes=",
        files.list_children,
    ),
    "get-item resolve-path convert-path": (f"path# force {_CHOOSING}", files.get_item),
    "copy-item": (f"path# destination# recurse force {_CHOOSING}", files.copier("cp")),
    "move-item": (f"path# destination# force {_CHOOSING}", files.copier("mv")),
    "rename-item": ("path# newname# force", files.rename),
    "get-content format-hex import-csv import-clixml": (
        "path# raw totalcount= tail= head= first= last= encoding= readcount= delimiter= count=",
        files.read,
    ),
    "select-string": ("pattern# path# context= encoding= include= exclude= inputobject=", files.search),
    "set-content clear-content": (f"path# value# {_WRITING}", files.writer()),
    "add-content": (f"path# value# {_WRITING}", files.writer(append=True)),
    "out-file export-csv export-clixml": (f"path# encoding# inputobject= width= delimiter= {_WRITING}", files.writer()),
    "tee-object": (f"path# variable= {_WRITING}", files.writer(passes_on=True)),
    "new-item": ("path# name= itemtype= type= value= target= force", files.create),
    "compress-archive": ("path# destinationpath# compressionlevel= force", files.pack),
    "expand-archive": ("path# destinationpath# force", files.unpack),
    "set-location": ("path#", files.mover("cd")),
    "push-location": ("path#", files.mover("pushd")),
    "pop-location": ("", files.mover("popd")),
    "get-location": ("", lambda run, given: run.scope.cwd),
    "test-path": ("path# pathtype=", files.test_path),
    "join-path": ("path# childpath# resolve", files.join_path),
    "split-path": ("path# parent leaf", files.split_path),
    "new-temporaryfile": ("", lambda run, given: f"{run.scope.variables['TEMP']}/{SOME}"),
    "get-date new-guid get-random": ("", lambda run, given: SOME),
    "get-command": ("name#", lambda run, given: lines(as_path(run, name) for name in items(given.get("name", ())))),
    "write-output": ("inputobject#", lambda run, given: lines(items(given.get("inputobject", ())))),
    "write-host write-warning write-error out-null out-host start-sleep": ("", lambda run, given: ""),
    "where-object": ("", pipelines.where),
    "select-object": ("property# first= last= index= skip= expandproperty=", pipelines.select),
    "sort-object out-string": ("", lambda run, given: run.stdin or ""),
    "foreach-object": ("membername#", _each_member),
    "get-process": ("name# id=", pipelines.get_process),
    "get-ciminstance get-wmiobject": ("", pipelines.query_system),
    "stop-process": ("id# name= force", pipelines.stop_process),
    "invoke-cimmethod invoke-wmimethod": ("", pipelines.call_method),
    "set-itemproperty new-itemproperty remove-itemproperty": ("path# name# value#", _set_in_the_registry),
    "remove-ciminstance remove-wmiobject": ("", pipelines.stop_process),
    "invoke-expression": ("command#", evaluate),
    "invoke-webrequest invoke-restmethod": (
        "uri# method= body= outfile= infile= form= headers= contenttype= timeoutsec= useragent= usebasicparsing",
        _request,
    ),
    "start-bitstransfer": ("source# destination#", _transfer),
    "send-mailmessage": ("attachments=", _mail),
    "start-process": (
        "path# argumentlist# verb= workingdirectory= windowstyle= redirectstandardoutput= redirectstandarderror= wait",
        _start,
    ),
    "invoke-sqlcmd": ("query# serverinstance= database=", _query),
    "format-volume clear-disk remove-partition initialize-disk": ("", _breaking("disk.write")),
    "restart-computer stop-computer": ("", _breaking("process.kill")),
    "clear-recyclebin": ("", _breaking("system.reset")),
}
_CMDLETS = {name: row for names, row in _ROWS.items() for name in names.split()}


def follow_cmdlet(run: Run) -> str:
    """Records what the cmdlet would do, and returns its output. The run's name is the cmdlet's full one."""
    signature, follow = _CMDLETS.get(run.name, ("", None))
    given = bind(signature, run.arguments)
    if "whatif" in given:
        return ""
    if follow:
        return follow(run, given)
    if _CLOUD_REMOVALS.match(run.name):
        ask_unless_throwaway(run, "infra.destroy")
    return FETCHED if FETCHED in (run.stdin or "") else UNKNOWN
