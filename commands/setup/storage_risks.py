"""Tells whether the ledger is on a network file system, where SQLite's locks cannot be trusted."""

import os

import psutil

_NETWORKED = (
    *("nfs", "cifs", "smb", "afp", "afs", "webdav", "davfs", "9p", "virtiofs", "vboxsf", "drvfs", "ceph", "lustre"),
    *("gpfs", "beegfs", "glusterfs", "sshfs", "rclone", "s3fs", "gcsfuse", "juicefs", "vmhgfs", "grpcfuse"),
)


def network_file_system(folder: str) -> str | None:
    """Returns the kind of network file system that holds the folder, if any. A virtual machine's share counts."""
    path = os.path.join(os.path.realpath(folder), "")
    if path.startswith("\\\\"):  # on Windows, a mapped drive resolves to its share
        return "smb"
    holding = [
        mount for mount in psutil.disk_partitions(all=True) if path.startswith(os.path.join(mount.mountpoint, ""))
    ]
    # Of two mounts in one place, the later hides the earlier.
    kind = max(reversed(holding), key=lambda mount: len(mount.mountpoint)).fstype if holding else ""
    return kind if kind.lower().removeprefix("fuse.").startswith(_NETWORKED) else None
