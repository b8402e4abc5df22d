"""Flags the commands of Docker, Kubernetes and their like that remove volumes, namespaces or all containers."""

import re
from contextlib import suppress
from itertools import product

from ......events.shell.options import Options
from ......events.system.errors import FileError
from ......events.system.files import read_bytes
from ......events.system.text import searchable_text
from ....paths.comparing import is_unknown, native
from ....paths.names import words
from ..run import Run
from .tables import Table, is_listed, matches, operands_of
from .targets import ask_unless_throwaway

_KINDS = words(
    "ns namespace* pvc* pv persistentvolume* sts statefulset* crd* customresourcedefinition*",
    "node nodes project all cluster clusters.*",
)
_HOLDERS = "|".join(f"{kind}|{kind}[/,]*|*,{kind}" for kind in sorted(_KINDS))
_ENGINES = "docker podman nerdctl"
_DOWN = ("down -v|--volumes", "rm -v|--volumes")
COMMANDS: Table = {
    "kubectl oc k": (
        *(f"delete {_HOLDERS}", "delete --all|-A|--all-namespaces|-k|--kustomize|-R|--recursive"),
        *(
            "delete -f=*/|-f=.|-f=*namespace*|-f=*pvc*|-f=*volume*",
            "apply --prune --all|-l|--selector",
            "replace --force",
        ),
    ),
    "helm": ("uninstall|delete|del|un",),
    "helmfile": ("destroy|delete",),
    "argocd": ("app|appset|proj delete",),
    "flux": ("uninstall", "delete kustomization|helmrelease|hr|ks"),
    "velero": ("backup delete",),
    "minikube colima limactl orb skaffold ddev": ("delete",),
    "kubeadm talosctl microk8s": ("reset",),
    "tilt": ("down --delete-namespaces",),
    "lando": ("destroy",),
    "crictl": ("rm|rmp|rmi -a|--all",),
    "kind": ("delete cluster|clusters",),
    "k3d": ("cluster delete",),
    _ENGINES: (
        *("volume rm|remove|prune", "system prune|reset", "container|pod prune", "image prune -a|--all"),
        *("stack rm|remove|down", "swarm leave -f|--force", "machine rm|reset", "rm|rmi|stop|kill --all|-a"),
        *(f"compose {pattern}" for pattern in _DOWN),
    ),
    "docker-compose podman-compose sail": _DOWN,
}
REMOVALS: Table = {_ENGINES: ("rm|rmi|stop|kill", "container|image rm|stop|kill"), "kubectl oc k": ("delete",)}
_LISTINGS = ("ps|images !-f|--filter|-l|--latest", "container|image ls|list !-f|--filter")
TABLES = (COMMANDS, REMOVALS)


def check(run: Run) -> None:
    if is_listed(run, COMMANDS) or (is_listed(run, REMOVALS) and (_is_given_everything(run) or _by_manifest(run))):
        ask_unless_throwaway(run, "cluster.destroy", operands=operands_of(run, COMMANDS))


def _is_given_everything(run: Run) -> bool:
    """True if its operands come from an unfiltered listing, as in `docker rm $(docker ps -aq)`."""
    listings = [line[1:] for line in run.shell.upstream.commands() if line[0] == run.words[0]]
    is_filtered = any(line[0] in ("grep", "rg", "head") for line in run.shell.upstream.commands())
    patterns = (f"get {_HOLDERS} !pod*|job*", *(() if is_filtered else _LISTINGS))
    is_named_by_kind = matches("delete pod*|po|job*", run.arguments)
    return is_unknown(run.line) and not is_named_by_kind and any(matches(*pair) for pair in product(patterns, listings))


def _by_manifest(run: Run) -> bool:
    """True if it deletes by a manifest that has a namespace or a volume, or by all that a chart or overlay renders."""
    texts = []
    for path in Options(run.arguments, "f filename").values("f filename") if "delete" in run.arguments else ():
        with suppress(OSError, ValueError, FileError):
            texts.append(run.content(path) or searchable_text(read_bytes(native(run.path(path)))))
    is_rendered = run.piped and any({"kustomize", "template"} & {*line[:2]} for line in run.shell.upstream.commands())
    holders = r"(?m)^kind: *(?:Namespace|PersistentVolume|StatefulSet|CustomResourceDefinition)"
    return bool(texts) and (is_rendered or any(re.search(holders, text) for text in texts))
