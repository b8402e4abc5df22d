"""Follows the cmdlets that list, read, write, move and delete files."""

import os

from ......events.shell.powershell.cmdlets import Bound, cmdlet_of
from ....paths.comparing import BREAK, SOME, UNKNOWN, base_name, has_glob, native, tidy
from ..run import Run
from .values import Cmdlet, as_path, is_in_the_registry, items, lines, paths, piped_items


def _selected(run: Run, given: Bound, roots: list[str], *, lists_folders: bool) -> list[str]:
    """Returns what `-Filter` and `-Include` leave of these paths, as globs."""
    names = items([*given.get("filter", ()), *given.get("include", ())])
    found = []
    for root in roots:
        folder, _, name = root.rpartition("/")
        is_file = not os.path.isdir(native(run.path(root))) and "." in name.lstrip(".")
        if has_glob(name) and name not in ("*", "*.*"):
            found.append(root)
        elif has_glob(name):
            found += [f"{folder or '.'}/{each}" for each in names or ["*"]]
        elif names or (lists_folders and not is_file):
            found += [f"{root.rstrip('/')}/{each}" for each in names or ["*"]]
        else:
            found.append(root)
    if "recurse" in given and (names or lists_folders):
        run.trace.swept.update(run.trace.places.resolve(run.path(path)) for path in found)
    return found


def list_children(run: Run, given: Bound) -> str:
    if any(map(is_in_the_registry, named := items(given.get("path", ())))):
        return lines(f"{key}\\*" for key in named)
    roots = paths(run, given) or ([] if "path" in given else ["."])
    run.touch("list", roots)
    found = [run.path(path) for path in _selected(run, given, roots, lists_folders=True)]
    if "name" in given and any(tidy(run.path(root)) != run.scope.cwd for root in roots):
        found = list(map(leaf_of, found))
    return lines(found) or "Env:\n"  # a listing of variables holds no file


def get_item(run: Run, given: Bound) -> str:
    run.touch("list", found := paths(run, given))
    return lines(map(run.path, found)) or lines(items(given.get("path", ())))


def remove(run: Run, given: Bound) -> str:
    for key in filter(is_in_the_registry, items(given.get("path", ())) or piped_items(run)):
        run.execute(["reg", "delete", key])
    found = _selected(run, given, paths(run, given), lists_folders=False)
    # `rm -rf` is an error to the cmdlet, but on Linux and macOS the name means the program.
    is_recursive = not {"recurse", "rf", "fr"}.isdisjoint(given)
    return run.execute(["rm", *["-r"] * is_recursive, "--", *found]) if found else ""


def copier(program: str) -> Cmdlet:
    def follow(run: Run, given: Bound) -> str:
        if run.piped and "destination" not in given:
            given["destination"] = given.pop("path", [])
        sources = _selected(run, given, paths(run, given), lists_folders=False)
        # Only Copy-Item overwrites without being forced.
        options = ["-r"] * ("recurse" in given) + ["-n"] * (program == "mv" and "force" not in given)
        for destination in paths(run, given, "destination") or ["."]:
            run.execute([program, *options, "--", *sources, destination])
        return ""

    return follow


def rename(run: Run, given: Bound) -> str:
    for path in paths(run, given):
        name = "".join(items(given.get("newname", ()))[:1])
        name = SOME if name.startswith("{") else base_name(as_path(run, name))
        run.execute(["mv", "-n", "--", path.replace("*", SOME), f"{path.rpartition('/')[0] or '.'}/{name}"])
    return ""


def read(run: Run, given: Bound) -> str:
    found = paths(run, given)
    return run.execute(["cat", "--", *found]) if found else UNKNOWN


def search(run: Run, given: Bound) -> str:
    run.touch("read", paths(run, given) if "path" in given or _lists_files(run) else ())
    return UNKNOWN


def _lists_files(run: Run) -> bool:
    """True if the pipe brings files, which Select-String opens, and not lines of text."""
    commands = run.shell.upstream.commands()
    earlier = {cmdlet_of(words[0]) for words in commands}
    takes_names = any("name" in map(str.lower, words[-1:]) for words in commands)
    return "get-childitem" in earlier and "out-string" not in earlier and not takes_names


def save(run: Run, files: list[str], content: str, *, append: bool = False) -> None:
    run.shell.run_words(["tee", *["-a"] * append, "--", *files], run.subshell(), content.replace(BREAK, "\n"))


def writer(*, append: bool = False, passes_on: bool = False) -> Cmdlet:
    def follow(run: Run, given: Bound) -> str:
        is_emptying = "value" not in given and run.name == "clear-content"
        content = "\n".join(given.get("value", ())) or run.stdin or ""
        if files := paths(run, given) if "path" in given or is_emptying or "value" in given else []:
            save(run, files, content, append=append or "append" in given)
        return content if passes_on else ""

    return follow


def create(run: Run, given: Bound) -> str:
    folders, names = paths(run, given) or ([] if "path" in given else ["."]), paths(run, given, "name")
    made = [f"{folder}/{name}" for folder in folders for name in names] or folders
    kind = "".join([*given.get("itemtype", ()), *given.get("type", ())]).lower()
    if kind.startswith("d") or run.words[0].lower() in ("mkdir", "md"):
        run.execute(["mkdir", "--", *made])
    elif kind.startswith(("s", "j", "h")):
        for target in [*paths(run, given, "target"), *paths(run, given, "value")]:
            run.execute(["ln", "-sn", "--", run.path(target), *made[:1]])
    elif "force" in given:
        save(run, made, "\n".join(given.get("value", ())))
    else:
        run.touch("write", made)
    return lines(map(run.path, made))


def mover(program: str) -> Cmdlet:
    def follow(run: Run, given: Bound) -> str:
        found = paths(run, given)
        return run.execute([program, *found[:1]], run.scope) if found or program == "popd" else ""

    return follow


def test_path(run: Run, given: Bound) -> str:
    run.shell.tested |= dict.fromkeys((tidy(run.path(path)) for path in paths(run, given)), run.shell.command.negated)
    return SOME


def join_path(run: Run, given: Bound) -> str:
    children = items(given.get("childpath", ()))
    tail = "/".join(child.strip("\\/") for child in children)
    parents = items(given.get("path", ())) or piped_items(run)
    return lines(parent.rstrip("/\\") + f"/{tail}" for parent in parents)


def split_path(run: Run, given: Bound) -> str:
    found = paths(run, given)
    return lines(map(leaf_of, found) if "leaf" in given else (parent_of(run, path) for path in found))


def leaf_of(path: str) -> str:
    """Returns a path's last name. That of `other/*` must not be `*`, which would mean every file here."""
    return base_name(path).replace("*", SOME).replace(UNKNOWN, SOME)


def parent_of(run: Run, path: str) -> str:
    path = run.path(path)
    return tidy(f"{path}/..") if path.startswith("/") else UNKNOWN


def pack(run: Run, given: Bound) -> str:
    return run.execute(["zip", "-r", *paths(run, given, "destinationpath")[:1], *paths(run, given)])


def unpack(run: Run, given: Bound) -> str:
    return run.execute(["unzip", *paths(run, given)[:1], "-d", *(paths(run, given, "destinationpath") or ["."])])
