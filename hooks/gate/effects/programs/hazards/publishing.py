"""Flags the commands that publish or withdraw a package, a release or a repository."""

from ..run import Run
from .tables import Table, is_listed
from .targets import ask, is_loopback

_VERSIONED = "*:latest|*:v[0-9]*|*:[0-9]*.[0-9]*"
COMMANDS: Table = {
    "npm pnpm bun": (
        "publish|unpublish|deprecate",
        "owner rm|remove",
        "dist-tag add ... latest",
        "access public",
        "access set status=public",
    ),
    "yarn": ("publish", "npm publish", "workspace * publish", "workspaces ... publish"),
    "lerna changeset jsr deno": ("publish",),
    "nx": ("release publish", "release -y|--yes"),
    "semantic-release release-it np": ("!-d !version|changelog",),
    "twine": ("upload",),
    "uv poetry pdm hatch flit rye maturin": ("publish|upload",),
    "cargo": ("publish !-n", "yank !--undo", "release -x|--execute"),
    "gem": ("push|yank",),
    "rake": ("release",),
    "mvn mvnw": ("... deploy|release:perform",),
    "gradle gradlew sbt": ("... publish|*:publish|publishto*|publishall*|publishsigned|publishplugins !*mavenlocal",),
    "dotnet": ("nuget push|delete",),
    "nuget": ("push|delete",),
    "mix": ("hex.publish|hex.retire",),
    "dart flutter": ("pub publish !-n",),
    "pod": ("trunk push|delete|deprecate",),
    "vsce ovsx": ("publish|unpublish",),
    "goreleaser": ("release !--snapshot|--skip=*publish*|--skip-publish",),
    "hf huggingface-cli": ("repo|repos delete",),
    "anaconda": ("upload|remove",),
    "conan luarocks cabal stack": ("upload",),
    "crane skopeo": ("delete",),
    "swift": ("package-registry publish",),
    "publish-module": ("",),
    "jreleaser": ("release|full-release|deploy",),
    "buf butler choco oras": ("push",),
    "rebar": ("hex publish",),
    "gleam melos": ("publish !-n",),
    "lein": ("deploy",),
    "fastlane": ("deliver|supply|upload_to_app_store|upload_to_play_store", "... release"),
    "eas": ("submit", "update --channel=prod*|--branch=prod*"),
    "helm": ("push",),
    "docker podman": (
        f"push {_VERSIONED}",
        "push -a|--all-tags",
        f"... build --push -t={_VERSIONED.replace('|', '|-t=')}",
    ),
    "gh glab": (
        *("release delete|delete-asset", "repo archive", "repo edit --visibility=public", "pr merge --admin"),
        *("repo create --public --push", "release create !-d|--draft", "release edit --draft=false"),
    ),
    "glab": ("repo delete",),
}
TABLES = (COMMANDS,)


def check(run: Run) -> None:
    is_rehearsal = any(is_loopback(word) or "testpypi" in word or "test.pypi" in word for word in run.arguments)
    if is_listed(run, COMMANDS) and not is_rehearsal:
        ask(run, "publish.public")
