from types import SimpleNamespace

import psutil

from hookledger.commands.setup.doctor import examine
from hookledger.commands.setup.storage_risks import network_file_system


def mount(monkeypatch, *mounts):
    table = [SimpleNamespace(mountpoint=str(place), fstype=kind) for place, kind in (("/", "ext4"), *mounts)]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: table)


def test_the_nearest_and_latest_mount_counts_and_links_are_followed(tmp_path, monkeypatch):
    (tmp_path / "link").symlink_to(tmp_path / "remote")
    mounts = {"remote": "nfs4", "remote/local": "tmpfs", "ssh": "fuse.sshfs"}
    mount(monkeypatch, (tmp_path / "remote", "autofs"), *((tmp_path / name, kind) for name, kind in mounts.items()))
    found = [network_file_system(str(tmp_path / name)) for name in ("link/a", "remote/local", "remote-2", "ssh")]
    assert found == ["nfs4", None, None, "fuse.sshfs"]


def test_doctor_warns_of_a_network_file_system_and_of_nothing_else(machine, monkeypatch):
    mount(monkeypatch, (machine.user, "cifs"))
    (check,) = [check for check in examine(machine.home, str(machine.project)) if check.name == "storage"]
    assert check.ok and check.warning and "cifs" in check.detail
