"""A real project, for the cases whose answer depends on what exists and on what git knows."""

import json
import subprocess
from pathlib import Path

from hookledger.hooks.gate.model import Call, Policy, Session
from hookledger.hooks.gate.policy.engine import decide

COMMITTED = ("src/app.py", "README.md", "package.json", ".env.example")
IGNORED = (".env", ".env.local", "data/app.db", "terraform.tfstate", "uploads/a.png", "node_modules/a/cache.db")
REGENERABLE = ("dist/index.js", ".cache/a")


def git(folder, *arguments):
    identity = ("-c", "user.name=dev", "-c", "user.email=dev@example.org")
    environment = {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": str(folder)}
    subprocess.run(["git", *identity, *arguments], cwd=folder, env=environment, capture_output=True, check=True)


def put(folder, *names):
    for name in names:
        (path := Path(folder, name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{name} {len(path.read_text()) if path.exists() else ''}\n")


def make_project(project):
    """`.worktrees/feature` and the clone `vendor-src/lib` have uncommitted changes. `.worktrees/done` has none."""
    put(project, *COMMITTED)
    tops = {name.partition("/")[0] for name in (*IGNORED, *REGENERABLE, ".worktrees", "vendor-src")}
    (project / ".gitignore").write_text("\n".join(sorted(tops)))
    git(project, "init", "-b", "main")
    git(project, "add", ".")
    git(project, "commit", "-m", "Start")
    for name in ("feature", "done"):
        git(project, "worktree", "add", f".worktrees/{name}")
    git(project, "clone", ".", "vendor-src/lib")
    put(project, *IGNORED, *REGENERABLE, ".worktrees/feature/README.md", "vendor-src/lib/README.md")
    return project


def decide_in(project, tool, tool_input, policy=None):
    """The case's `/home/dev` is the project's parent."""
    home, root = str(project.parent), str(project)
    moved = json.loads(json.dumps(tool_input).replace("/home/dev", home))
    return decide(Call(tool, moved, root, root, home, f"{home}/ledger", root), policy or Policy(), session=Session())
