"""Starts each of Hookledger's own processes: `python -IS launch.py ROLE LEDGER [ARGUMENT...]`.

It runs as a script and without `site`, which alone would cost a hook several milliseconds. Installed hook and status
line commands name this file and their roles, so neither may be renamed.
"""

import gc
import os
import sys


def main() -> None:
    # If a host runs the Windows command through cmd, its closing `; exit 0` arrives as arguments.
    role, *arguments = sys.argv[1 : sys.argv.index(";") if ";" in sys.argv else None]
    if sys.platform == "win32":  # otherwise a `git.exe` in the project would be run in place of git
        os.environ["NODEFAULTCURRENTDIRECTORYINEXEPATH"] = "1"
    package = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    installed_in = os.path.dirname(package)
    if sys.flags.no_site and (
        role not in ("hook", "statusline", "scan") or not os.path.isdir(os.path.join(installed_in, "tree_sitter"))
    ):
        import site

        site.main()
    if os.path.basename(package) == "hookledger" and installed_in not in sys.path:
        sys.path.append(installed_in)
    if role == "hook":
        gc.disable()  # a hook is too short-lived to gain from garbage collection
        from hookledger.hooks import direct

        direct.main(*arguments)
    elif role == "statusline":
        from hookledger.hooks.status import statusline

        statusline.main(*arguments)
    elif role == "worker":
        from hookledger.hooks.worker import server

        server.main(*arguments)
    elif role == "scan":
        from hookledger.hooks.copies import scanner

        scanner.main(*arguments)
    else:
        from hookledger.hooks.background import roles

        roles.main(role, *arguments)
    os._exit(0)  # a normal exit would close connections, and one to a damaged log must stay unclosed


if __name__ == "__main__":
    main()
