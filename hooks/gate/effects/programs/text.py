"""Records which files cat, grep, jq, sqlite3 and their like would read or write, and predicts their output."""

from .....events.shell.options import Options
from ...paths.comparing import FETCHED, SOME, UNKNOWN
from .run import Run

SEARCH_VALUED = (
    "e regexp f file A B C m max-count context after-context before-context g glob iglob t type T type-not "
    "include exclude exclude-dir d D max-depth M max-columns replace sort"
)


def concatenate(run: Run) -> str:
    operands = Options(run.arguments).operands
    run.touch("read", operands)
    return input_of(run, operands) or UNKNOWN


def display(run: Run) -> str | None:
    options = Options(run.arguments, "o output" if run.name in ("sort", "base64", "iconv", "shuf") else "")
    run.touch("read", options.operands, recursive=options.has("r recursive") and run.name == "diff")
    run.touch("write", (path for path in options.values("o output") if path))
    return FETCHED if any(FETCHED in (run.content(path) or "") for path in options.operands) else None


def select_lines(run: Run) -> str | None:
    valued = {"head": "n c", "tail": "n c", "sort": "k t o", "shuf": "n o"}.get(run.name, "")
    return display(run) or some_of(input_of(run, Options(run.arguments, valued).operands))


def input_of(run: Run, paths: list[str]) -> str | None:
    """Returns what a filter reads: these files, or else its standard input."""
    return "".join(run.content(path) or UNKNOWN for path in paths) if paths else run.stdin


def some_of(text: str | None) -> str | None:
    """Returns a list of names after a filter has dropped some, so that `*` no longer means everything."""
    return text and text.replace("*\n", SOME + "\n")


def search(run: Run) -> str | None:
    options = Options(run.arguments, SEARCH_VALUED if run.name in ("rg", "ag") else SEARCH_VALUED.replace(" T ", " "))
    paths = options.operands if options.has("e regexp f file files") else options.operands[1:]
    recursive = run.name in ("rg", "ag", "ack") or options.has("r R recursive")
    if recursive and not paths and run.stdin is None:
        paths = ["."]
    globs = [glob for glob in options.values("include g glob iglob") if not glob.startswith("!")]
    run.touch("read", options.values("f file"))
    run.touch("list" if "files" in options.given else "read", paths, recursive=recursive and not globs)
    run.touch("read", (f"{path}/{glob}" for path in paths for glob in globs))
    if options.has("l L files-with-matches files-without-match") and paths:
        return "".join(f"{path}/{SOME}\n" if recursive else f"{path.replace('*', SOME)}\n" for path in paths)
    if recursive and not options.has("q quiet c count files"):
        _note_searches(run, options, paths, globs)
    # All but a few names is still as good as everything.
    return input_of(run, paths) if options.has("v invert-match") else some_of(input_of(run, paths))


def _note_searches(run: Run, options: Options, paths: list[str], globs: list[str]) -> None:
    skipped = options.values("exclude exclude-dir") + [glob[1:] for glob in options.values("g glob") if glob[:1] == "!"]
    selective = run.name in ("rg", "ag", "ack")
    unrestricted = len(options.values("u unrestricted"))
    if selective and unrestricted < 2 and not options.has("hidden ."):
        skipped.append(".*")
    globs = globs or [f"*.{kind}" for kind in options.values("t type")]
    ignores = selective and not unrestricted and not options.has("no-ignore")
    run.trace.searches += [(run.path(path), globs, skipped, ignores) for path in paths]


def query(run: Run) -> None:
    options = Options(run.arguments, "arg argjson indent f from-file o p")
    skipped = len(options.values("arg argjson")) + (not options.has("f from-file"))
    operands = options.operands[1:] if options.operands[:1] in (["e"], ["eval"]) else options.operands
    run.touch("read", operands[skipped:])
    if "--rawfile" in run.arguments:
        run.touch("read", run.arguments[run.arguments.index("--rawfile") + 2 :][:1])
    if run.name == "yq" and options.has("i inplace in-place"):
        run.touch("write", operands[skipped:])


def sqlite(run: Run) -> None:
    operands = [word for word in run.arguments if not word.startswith("-")]
    database = next(iter(operands), "").removeprefix("file:").partition("?")[0]
    statements = " ".join([*operands[1:], run.stdin or ""]).lower().replace(";", " ").split()
    changing = {"insert", "update", "delete", "drop", "alter", "create", "replace", "vacuum", ".import", ".restore"}
    read_only = "-readonly" in run.arguments or "--readonly" in run.arguments or "mode=ro" in run.line
    writes = not read_only and (not changing.isdisjoint(statements) or run.stdin == UNKNOWN)
    if ".backup" in statements[:-1]:
        run.trace.keep([run.path(database)], run.path(statements[statements.index(".backup") + 1].strip("'\"")))
    if database != ":memory:":
        run.touch("replace" if writes and ".restore" in statements else "write" if writes else "read", [database])
