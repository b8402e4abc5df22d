"""Gives each new log.db and views.db its empty tables by copying a file, since creating them takes 40 ms each time.

The product's own code makes those two files once. Real processes still create their tables as usual.
"""

import os
import shutil
from contextlib import contextmanager
from unittest import mock

from hookledger.events.system.home import Home
from hookledger.migrations import open_log, upgrade
from hookledger.projections import view_updates


@contextmanager
def copying_empty_tables(folder):
    upgrade_file, catch_up_file = upgrade._upgrade_file, view_updates.catch_up_file
    empty_log, empty_views = folder / "log.db", folder / "views.db"

    def copy_or_upgrade(path):
        if os.path.getsize(path):
            upgrade_file(path)
        else:
            shutil.copyfile(empty_log, path)

    def copy_and_catch_up(path, *arguments):
        if not any(os.path.lexists(path + suffix) for suffix in ("", "-wal", "-shm")):
            os.replace(shutil.copy(empty_views, f"{path}.copy"), path)
        catch_up_file(path, *arguments)

    empty_log.touch()
    upgrade_file(str(empty_log))
    with mock.patch.object(upgrade, "_upgrade_file", copy_or_upgrade):
        with open_log(Home(folder / "ledger")) as log:
            catch_up_file(str(empty_views), log, view_updates.PROJECTIONS, None)
        with mock.patch.object(view_updates, "catch_up_file", copy_and_catch_up):
            yield
