"""Flags the commands of Terraform, the clouds and the hosting platforms that destroy resources."""

from ......events.shell.options import Options, generic_name
from ....paths.comparing import base_name
from ....paths.names import is_regenerable
from ..run import Run
from .tables import Table, is_dry_run, is_listed, matches, operands_of
from .targets import ask_unless_throwaway, is_loopback

_TERRAFORM = "terraform tofu terragrunt"
_LOOKS = "!list|ls|describe|show|get|read|search"
_LOCAL_SETTINGS = "config|configurations|alias|auth|context|extension|components|cache|tag|tags|labels"
_AWS_TRIFLES = (
    "delete-object|delete-message*|delete-item|delete-*tag*|delete-change-set|delete-log-stream|delete-alarms"
)
_ANY_REMOVAL = (f"... delete|destroy|terminate|rm {_LOOKS}|{_LOCAL_SETTINGS}",)
COMMANDS: Table = {
    _TERRAFORM: (
        *(
            "destroy",
            "apply -destroy",
            "apply -auto-approve !-refresh-only !tfplan|*.tfplan|*.plan|plan.out|tfplan.*",
            "run-all|run destroy|apply",
        ),
        *("state rm|push", "workspace delete", "force-unlock"),
    ),
    "pulumi": ("destroy|down", "up|update -y|--yes|-f|--skip-preview", "stack rm", "state delete"),
    "cdk aws-cdk cdktf": ("destroy", "deploy --require-approval=never|--auto-approve"),
    "serverless sls sst": ("remove",),
    "sam amplify copilot": ("delete", "env|app|svc remove|delete"),
    "azd": ("down",),
    "vagrant": ("destroy",),
    "eksctl kops": ("delete cluster|nodegroup",),
    "eb": ("terminate",),
    "aws": (
        *("s3 rb", "s3 rm --recursive", "s3 sync --delete", "kms schedule-key-deletion"),
        f"* delete-*|batch-delete-*|terminate-*|purge-*|deregister-image !{_AWS_TRIFLES}|terminate-session",
    ),
    "gcloud": (
        f"... delete|destroy {_LOOKS}|{_LOCAL_SETTINGS}",
        "storage rm -r|-R|--recursive",
        "storage rsync --delete-unmatched-destination-objects",
        "sql backups restore",
    ),
    "gsutil": ("rb", "rm -r|-R", "rm ... gs://*[*]*", "rsync -d !-n"),
    "bq": ("rm",),
    "az": (
        f"... delete|delete-batch|purge {_LOOKS}|{_LOCAL_SETTINGS}|blob",
        "storage blob delete-batch",
        "storage remove",
        "deployment ... create --mode=complete",
    ),
    "azcopy": ("remove|rm --recursive",),
    "s3cmd mc": ("rb", "rm|del -r|--recursive", "mirror|sync --remove|--delete-removed"),
    "s5cmd b2": ("rb", "bucket delete", "rm ... *[*]*", "rm -r|--recursive", "sync --delete"),
    "remove-azresourcegroup remove-azsqldatabase remove-azvm remove-azstorageaccount remove-azwebapp": ("",),
    "rclone": ("purge|delete !-n", "sync !-n"),
    "doctl hcloud linode-cli scw vultr-cli civo oci openstack ibmcloud exo": _ANY_REMOVAL,
    "aliyun yc upctl databricks modal upstash confluent": _ANY_REMOVAL,
    "heroku": (
        "apps:destroy|apps:delete|destroy|pg:reset|addons:destroy|pg:backups:restore|pg:backups:delete|pg:copy|pg:push",
    ),
    "fly flyctl": ("destroy", "apps|app|volumes|volume|vol|machine|machines|postgres|pg|mpg destroy|delete|remove|rm"),
    "vercel vc": ("remove|rm", "project|projects|domains|env|blob remove|rm"),
    "netlify ntl": ("sites:delete",),
    "railway": ("delete|down", "volume|environment|project|service delete|remove|rm"),
    "render koyeb": ("services|apps|databases|postgres delete",),
    "wrangler": (
        "delete",
        "d1|queues|vectorize delete",
        "r2|kv|pages bucket|namespace|project delete",
        "kv:namespace delete",
    ),
    "supabase": ("projects|branches delete", "storage rm -r|--recursive"),
    "firebase": (
        "firestore:delete -r|--recursive|--all-collections",
        "database:remove|*:databases:delete|hosting:disable|hosting:sites:delete|functions:delete",
    ),
    "neon neonctl pscale": ("projects|project|branches|branch|databases|database|db delete",),
    "turso": ("db|group destroy",),
    "atlas": ("clusters|cluster|projects delete",),
    "cf": ("delete|delete-service|delete-space|delete-org",),
    "kamal": ("remove", "accessory remove"),
    "platform upsun terminus": ("environment:delete|project:delete|env:wipe|site:delete",),
    "nomad": ("stop -purge", "job stop -purge", "volume|namespace delete"),
    "virsh": ("undefine|vol-delete",),
    "multipass lxc incus": ("delete|purge",),
    "zfs": ("destroy !-n",),
    "dokku": ("*:destroy",),
}
TABLES = (COMMANDS,)


def check(run: Run) -> None:
    endpoint = Options(run.arguments, "endpoint-url").value("endpoint-url") or run.scope.variables.get(
        "AWS_ENDPOINT_URL", ""
    )
    places = operands_of(run, COMMANDS)
    is_download = (
        "sync" in run.arguments and bool(places) and ":" not in places[-1] and is_regenerable(base_name(places[-1]))
    )
    if (is_listed(run, COMMANDS) or _applies_unreviewed_plan(run)) and not is_loopback(endpoint) and not is_download:
        ask_unless_throwaway(run, "infra.destroy")


def _applies_unreviewed_plan(run: Run) -> bool:
    """True for a `terraform apply` whose plan nobody reads: a pipe answers its question, or this call makes it."""
    if (
        generic_name(run.name) not in _TERRAFORM.split()
        or not matches("apply", run.arguments)
        or is_dry_run(run.arguments)
    ):
        return False
    return run.stdin is not None or any(matches("plan -out", words[1:]) for words in run.trace.commands)
