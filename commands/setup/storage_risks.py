"""What about a machine puts a SQLite log at risk."""

import os

import psutil

_NETWORKED = (
    *("nfs", "cifs", "smb", "afp", "afs", "webdav", "davfs", "9p", "virtiofs", "vboxsf", "drvfs", "ceph", "lustre"),
    *("gpfs", "beegfs", "glusterfs", "sshfs", "rclone", "s3fs", "gcsfuse", "juicefs", "vmhgfs", "grpcfuse"),
)


def network_file_system(folder: str) -> str | None:
    """Its kind, if the folder is on one. A virtual machine's shared folder counts."""
    path = os.path.join(os.path.realpath(folder), "")
    if path.startswith("\\\\"):  # on Windows, a mapped drive resolves to its share
        return "smb"
    holding = [one for one in psutil.disk_partitions(all=True) if path.startswith(os.path.join(one.mountpoint, ""))]
    # Of two mounts in one place, the later hides the earlier.
    kind = max(reversed(holding), key=lambda one: len(one.mountpoint)).fstype if holding else ""
    return kind if kind.lower().removeprefix("fuse.").startswith(_NETWORKED) else None
