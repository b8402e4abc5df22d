"""A real git repository in a scratch machine's project."""

import shutil
import subprocess
import time


class Repository:
    def __init__(self, machine, folder=None):
        self.machine, self.folder = machine, folder or machine.project
        shutil.rmtree(self.folder / ".git", ignore_errors=True)
        self.folder.mkdir(exist_ok=True)
        self.git("init", "-qb", "main")

    def git(self, *arguments, ago=0):
        person = {"NAME": "Dev", "EMAIL": "dev@example.com", "DATE": f"{int(time.time()) - ago} +0000"}
        stamp = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in person.items()}
        return subprocess.check_output(["git", *arguments], cwd=self.folder, env=self.machine.env | stamp, text=True)

    def commit(self, ago=0):
        self.git("add", "-A")
        self.git("commit", "-qm", "Work", ago=ago)

    def write(self, name, text):
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / name).write_text(text)

    def replace(self, name, old, new):
        text = (self.folder / name).read_text()
        assert old in text
        self.write(name, text.replace(old, new, 1))
