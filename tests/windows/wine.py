"""Runs the tests of this folder under Wine, with Python and PowerShell for Windows.

python -m tests.windows.wine prepare FOLDER                   makes a Windows in FOLDER, with the package's libraries
python -m tests.windows.wine python FOLDER WHEEL ARGUMENT...  installs the wheel there, and runs Python
"""

import shutil
import subprocess
import sys
import tomllib
from contextlib import contextmanager
from pathlib import Path

USER = "Zoë Lee"
ENVIRONMENT = rf"C:\users\{USER}\my tools"
PYTHON = rf"{ENVIRONMENT}\Scripts\python.exe"
# pip judges markers by the machine that it runs on, so it would leave out what libraries need only on Windows.
ONLY_ON_WINDOWS = ("colorama", "pywin32", "tzdata")
# Wheels that were built with Rust ask this DLL for random bytes, and Wine 8 lacks it.
FORWARDER = "LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n"
# PowerShell does nothing without a console, and a hidden one will do.
WITH_A_CONSOLE = (
    "import subprocess as s, sys; "
    "p = s.Popen(sys.argv[1:], stdin=s.DEVNULL, stdout=s.PIPE, stderr=s.STDOUT, creationflags=s.CREATE_NO_WINDOW); "
    "[(sys.stdout.buffer.write(line), sys.stdout.flush()) for line in p.stdout]; sys.exit(p.wait())"
)


@contextmanager
def windows_in(folder):
    """Yields a function that runs a Windows program and prints its output. Everything that it started ends with it."""
    programs = ";".join(f"Z:{folder}/python/{name}" for name in ("", "Library/bin", "powershell"))
    environment = {"PATH": "/usr/bin:/bin", "HOME": str(folder), "USER": USER, "LANG": "C.UTF-8"}
    environment |= {"WINEPREFIX": f"{folder}/prefix", "WINEPATH": programs, "WINEDEBUG": "-all"}
    environment |= {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)

    def run(*words):
        # Python for Windows needs its streams to be pipes.
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with subprocess.Popen(["wine", *map(str, words)], env=environment, **pipes) as process:
            for line in process.stdout:
                if b"FS volume label and serial are not available" not in line:
                    print(line.decode("cp1252", "replace"), end="", flush=True)
        if process.returncode:
            sys.exit(process.returncode)

    (folder / "prefix").mkdir(exist_ok=True)
    subprocess.run(["wineserver", "-p"], env=environment, check=True, **quiet)
    try:
        # Wine's own services start here, so that they hold none of the pipes above. It must not fetch .NET.
        booting = environment | {"WINEDLLOVERRIDES": "mscoree,mshtml="}
        subprocess.run(["wine", "winecfg", "-v", "win10"], env=booting, check=True, **quiet)
        # Wine's desktop would otherwise start with PowerShell, and keep its output open for good.
        keeper = ["wine", "python", "-c", "import ctypes; ctypes.windll.user32.GetDesktopWindow(); input()"]
        with subprocess.Popen(keeper, env=environment, **quiet | {"stdin": subprocess.PIPE}):
            yield run
    finally:
        subprocess.run(["wineserver", "-k"], env=environment, **quiet)


def prepare(folder):
    needed = [*tomllib.loads(Path("pyproject.toml").read_text())["project"]["dependencies"], "pytest"]
    platform = ["--platform", "win_amd64", "--python-version", "3.11", "--only-binary", ":all:"]
    download = [sys.executable, "-m", "pip", "download", "-q", "-c", "constraints.txt", "-d", folder / "wheels"]
    subprocess.run([*download, *platform, *needed, *ONLY_ON_WINDOWS], check=True)
    shutil.rmtree(folder / "python/lib", ignore_errors=True)  # it is laid out for Linux, and would hide `Lib`
    (definition := folder / "forwarder.def").write_text(FORWARDER)
    with windows_in(folder) as run:
        library = folder / "prefix/drive_c/windows/system32/bcryptprimitives.dll"
        subprocess.run(["x86_64-w64-mingw32-ld", "--shared", "-e", "0", "-o", library, definition], check=True)
        run("python", "-m", "venv", ENVIRONMENT)
        run(PYTHON, "-m", "pip", "install", "-q", "--no-index", "--find-links", f"Z:{folder}/wheels", *needed)


def python(folder, wheel, *arguments):
    with windows_in(folder) as run:
        install = [PYTHON, "-m", "pip", "install", "-q", "--no-index", "--force-reinstall", "--no-deps"]
        run(*install, f"Z:{Path(wheel).resolve()}")
        run("python", "-c", WITH_A_CONSOLE, PYTHON, *arguments)


if __name__ == "__main__":
    {"prepare": prepare, "python": python}[sys.argv[1]](Path(sys.argv[2]).resolve(), *sys.argv[3:])
