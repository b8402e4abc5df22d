"""Records which paths `rm`, `cp`, `mv`, `tar` and their like would read, write or delete, without running them."""

import os

from .....events.shell.options import Options
from .....events.sources.patches import changes_in
from ....hosts import HOSTS
from ...paths.comparing import SOME, UNKNOWN, base_name, emptied, native, tidy, within
from ..trace import PATCH_OPERATIONS
from .run import Run
from .system import check_mode, check_owner


def remove(run: Run) -> str:
    options = Options(run.arguments, "n s iterations size" if run.name == "shred" else "")
    if not options.has("help version"):
        recursive = run.name not in ("rm", "unlink", "shred") or options.has("r R recursive")
        run.touch("delete", options.operands, recursive=recursive)
        if run.name == "shred":
            run.touch("edit", options.operands)
    return ""


def gio(run: Run) -> None:
    if run.arguments[:1] in (["trash"], ["remove"]):
        run.execute(["trash", *run.arguments[1:]])


def remove_empty_folder(run: Run) -> str:
    # rmdir deletes no files, so only the folder's location matters.
    run.touch("prune", (f"{path}/{SOME}" for path in Options(run.arguments).operands if path))
    return ""


def _split_destination(options: Options) -> tuple[list[str], str]:
    if folder := options.value("t target-directory"):
        return options.operands, folder + "/"
    return (options.operands[:-1], options.operands[-1]) if len(options.operands) > 1 else ([], "")


def landings(run: Run, sources: list[str], destination: str) -> list[str]:
    """Returns the path at which each source ends up."""
    is_folder = len(sources) > 1 or destination.endswith(("/", ".")) or os.path.isdir(native(run.path(destination)))
    is_folder = is_folder or any(base_name(destination) == host.folder for host in HOSTS)
    return [f"{destination}/{base_name(source)}" if is_folder else destination for source in sources]


def copy(run: Run) -> str:
    valued = "t target-directory S suffix" + (" m mode o owner g group" if run.name == "install" else "")
    options = Options(run.arguments, valued)
    if run.name == "install":
        check_mode(run, options.value("m mode"))
        check_owner(run, options.value("o owner"))
        if options.has("d directory"):
            run.touch("write", options.operands)
            return ""
    sources, destination = _split_destination(options)
    run.touch("read", sources, recursive=run.name in ("mv", "ditto") or options.has("r R a recursive archive"))
    if run.name == "mv":
        # `mv * old/` empties nothing: it all stays under the same folder.
        target = tidy(run.path(destination))
        staying = {path for path in sources if within(target, emptied(tidy(run.path(path))))}
        run.touch("move", (path.replace("*", SOME) if path in staying else path for path in sources), recursive=True)
        if destination == "/dev/null":
            run.flag("write.system", destination)
    for source, landing in zip(sources, landings(run, sources, destination), strict=True):
        if options.has("n no-clobber i interactive b backup") or options.value("update") == "none":
            run.touch("write", [landing])
        else:
            run.overwrite([landing])
        run.trace.keep([run.path(source)], run.path(landing))
        if (content := run.content(source)) is not None:
            run.shell.store(landing, content, run.scope)
    return "".join(run.content(source) or "" for source in sources) if destination == "/dev/stdout" else ""


def link(run: Run) -> str:
    options = Options(run.arguments, "t target-directory S suffix")
    if len(options.operands) == 1 and not options.has("t target-directory"):
        options.operands.append(".")
    sources, destination = _split_destination(options)
    replaces = options.has("n h T no-dereference no-target-directory") and len(sources) == 1
    for source, landing in zip(
        sources, [destination] if replaces else landings(run, sources, destination), strict=True
    ):
        run.touch("link", [landing])
        if options.has("f force") and not options.has("b backup"):
            run.trace.lose(run.path(landing))
        landing = run.path(landing)
        symbolic = options.has("s symbolic") and not options.has("r relative") and not source.startswith("/")
        target = f"{landing.rpartition('/')[0]}/{source}" if symbolic else run.path(source)
        if landing.startswith("/") and target.startswith("/"):
            run.trace.places.add_link(landing, target)
    return ""


def create(run: Run) -> str:
    options = Options(run.arguments, "m mode d date t r reference s size l length o offset")
    if run.name == "mkdir" and options.has("m mode"):
        check_mode(run, options.value("m mode"))
    folders = options.operands
    if run.name == "mkdir":
        # Making a folder that is already there changes nothing.
        folders = [path for path in folders if not os.path.isdir(native(run.path(path)))]
    run.touch("replace" if run.name == "truncate" else "write", folders)
    return ""


def tee(run: Run) -> str | None:
    options = Options(run.arguments)
    for path in options.operands:
        run.touch("write" if options.has("a append") else run.shell.overwriting(path, run.scope), [path])
        run.shell.store(path, run.stdin or "", run.scope, append=options.has("a append"))
    return run.stdin


def block_copy(run: Run) -> str | None:
    named = dict(argument.partition("=")[::2] for argument in run.arguments)
    run.touch("read", [named.get("if", "")])
    run.overwrite([named.get("of", "")])
    if named.get("of") == UNKNOWN:
        run.trace.give_up(run.line)
    return "" if "of" in named else None


def tar(run: Run) -> str | None:
    arguments = run.arguments
    if arguments and not arguments[0].startswith("-"):
        # In the old style, `cfz out.tgz`, the letters' values follow in order.
        values = iter(arguments[1:])
        spelled = ([f"-{letter}", next(values, "")] if letter in "fC" else [f"-{letter}"] for letter in arguments[0])
        arguments = [*(word for option in list(spelled) for word in option), *values]
    options = Options(arguments, "f file C directory exclude T files-from X exclude-from I strip-components")
    folder = options.value("C directory") or "."
    if options.has("c r u create append update"):
        members = [path if path.startswith("/") else f"{folder}/{path}" for path in options.operands]
        run.touch("write", options.values("f file"))
        run.touch("read", members, recursive=True)
        run.trace.keep(map(run.path, members if options.has("f file") else ()), run.path(options.value("f file")))
        if options.has("remove-files"):
            run.touch("delete", members, recursive=True)
    else:
        run.touch("read", options.values("f file"))
        if options.has("x extract get") and not options.has("O to-stdout"):
            _unpack_into(run, folder)
    return None


def _unpack_into(run: Run, folder: str) -> None:
    if run.path(folder).strip("/"):
        run.touch("write", [folder])
    else:
        run.flag("write.system", "/")


def zip_files(run: Run) -> None:
    arguments = run.arguments[: run.arguments.index("-x")] if "-x" in run.arguments else run.arguments
    options = Options(arguments, "P b n t")
    run.touch("write", options.operands[:1])
    run.touch("read", options.operands[1:], recursive=options.has("r recurse-paths"))
    run.trace.keep(map(run.path, options.operands[1:]), run.path("".join(options.operands[:1])))
    if options.has("m move"):
        run.touch("delete", options.operands[1:], recursive=True)


def unzip(run: Run) -> None:
    options = Options(run.arguments, "d P x")
    run.touch("read", options.operands[:1])
    if not options.has("l t p v z Z c"):
        _unpack_into(run, options.value("d") or ".")


def compress(run: Run) -> None:
    options = Options(run.arguments, "S suffix T o")
    run.touch("read", options.operands, recursive=options.has("r recursive"))
    if not options.has("c stdout l list t test"):
        run.touch("write", options.values("o") or options.operands)


def edit(run: Run) -> None:
    options = Options(run.arguments, "c S u")
    run.touch("read", options.operands)
    run.touch("write", (path for path in options.operands if not path.startswith("+")))


def patch(run: Run) -> None:
    options = Options(run.arguments, "p i input o output d directory r F")
    if not options.has("dry-run"):
        run.touch("write", options.values("o output") or options.operands[:1] or options.values("d directory"))


def apply_patch(run: Run) -> None:
    for path, change in changes_in("\n".join([*run.arguments, run.stdin or ""])).items():
        run.touch(PATCH_OPERATIONS[change], [path])


def split(run: Run) -> None:
    operands = Options(run.arguments, "a b C l n t bytes lines number").operands
    run.touch("read", operands[:1])
    run.touch("write", [prefix + SOME for prefix in operands[1:2]])


def rename(run: Run) -> None:
    """Records the files renamed. They follow one expression in Perl's rename, and two words in util-linux's."""
    options = Options(run.arguments)
    if not options.has("n no-act nono dry-run"):
        is_perls = "".join(options.operands[:1]).startswith(("s/", "s|", "s#", "y/", "tr/"))
        run.touch("write", options.operands[1 if is_perls else 2 :])
