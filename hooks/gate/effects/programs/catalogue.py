"""Every program that the gate knows, and the function that follows it. A module loads when it is first needed."""

WRAPPERS = {
    # Name: its options that take a value, and how many operands precede the command.
    "nohup": ("", 0),
    "time": ("f format o output", 0),
    "timeout": ("s signal k kill-after", 1),
    "gtimeout": ("s signal k kill-after", 1),
    "nice": ("n adjustment", 0),
    "ionice": ("c class n classdata", 0),
    "chrt": ("", 1),
    "taskset": ("", 1),
    "stdbuf": ("i o e input output error", 0),
    "setsid": ("", 0),
    "unbuffer": ("", 0),
    "caffeinate": ("t w", 0),
    "chronic": ("", 0),
    "busybox": ("", 0),
    "toybox": ("", 0),
    "noglob": ("", 0),
    "nocorrect": ("", 0),
    "fakeroot": ("", 0),
    "strace": ("e o p s", 0),
    "ltrace": ("e o p s", 0),
    "xvfb-run": ("n s e server-args", 0),
    "systemd-run": ("u unit p property", 0),
    "proxychains": ("f", 0),
    "torsocks": ("", 0),
    "uvx": ("from with p python", 0),
    "shx": ("", 0),
    "dotenv": ("e f c v", 0),
    "chroot": ("userspec groups", 1),
    "unshare": ("S G R w", 0),
    "prlimit": ("", 0),
    "numactl": ("N m C", 0),
    "arch": ("", 0),
    "xcrun": ("", 0),
    "valgrind": ("", 0),
    "eatmydata": ("", 0),
    "faketime": ("", 1),
    "sshpass": ("p f d P", 0),
    "retry": ("t times d delay", 0),
    "envchain": ("", 1),
    "envdir": ("", 1),
}
SCRIPT_RUNNERS = (
    *("pytest", "jest", "vitest", "rspec", "mypy", "pyright", "go test", "go vet", "dotnet test"),
    *("cargo test", "cargo check", "cargo clippy", "npm test", "pnpm test", "yarn test"),
    *("npm run", "pnpm run", "yarn run", "mise run"),
)
"""They check or run the project's own code, which alone knows what their arguments mean."""
RUNNERS = {
    # Name: the subcommands that run what follows them on this machine.
    "railway": ("run",),
    **dict.fromkeys(("uv", "poetry", "pipenv", "pdm", "hatch", "pipx", "conda", "mamba", "micromamba"), ("run",)),
    **dict.fromkeys(
        ("npm", "pnpm", "yarn", "bundle", "mise", "asdf", "rbenv", "pyenv", "direnv"), ("exec", "dlx", "x")
    ),
}
INSTALLERS = {
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), ("install", "i", "add", "ci", "update", "upgrade")),
    **dict.fromkeys(("pip", "pipx", "pipenv", "uv", "poetry", "pdm"), ("install", "add", "sync")),
    **dict.fromkeys(("conda", "mamba", "micromamba", "brew", "port", "gem", "bundle"), ("install", "upgrade")),
    **dict.fromkeys(("apt", "apt-get", "dnf", "yum", "zypper", "apk", "snap"), ("install", "add", "upgrade")),
    **dict.fromkeys(("cargo", "go", "composer", "mise", "asdf", "rustup"), ("install", "add", "get", "require")),
}
INTERPRETERS = {
    # Name: the options that carry code, and the other options that take a value.
    "python": ("c", "m W X"),
    "pypy": ("c", "m W X"),
    "node": ("e eval p print", "r require import loader input-type env-file"),
    "ts-node": ("e eval p print", "r require P project"),
    "zx": ("e eval", ""),
    "ipython": ("c", "m"),
    "R": ("e", "f file"),
    "elixir": ("e", "r"),
    "groovy": ("e", ""),
    "luajit": ("e", "l"),
    "irb": ("", "r"),
    "nodejs": ("e eval p print", "r require"),
    "bun": ("e eval", ""),
    "deno": ("eval", ""),
    "tsx": ("e eval", ""),
    "ruby": ("e", "r I"),
    "perl": ("e E", "I M"),
    "php": ("r", "d c"),
    "lua": ("e", "l"),
    "Rscript": ("e", ""),
    "julia": ("e", ""),
    "osascript": ("e", "l"),
    "tclsh": ("", ""),
    "pwsh": ("", ""),
    "powershell": ("", ""),
}
DISK_TOOLS = {
    # Name: the arguments with which it only looks.
    **dict.fromkeys(
        ("mkfs", "ddrescue", "mke2fs", "mkswap", "mkdosfs", "mkntfs", "blkdiscard", "pvcreate", "cfdisk"), ()
    ),
    **dict.fromkeys(("fdisk", "gdisk", "sfdisk"), ("-l", "--list", "-d", "--dump")),
    "parted": ("-l", "--list", "print"),
    **dict.fromkeys(("lvremove", "lvreduce", "pvremove"), ("-t", "--test")),
}
DISK_ACTIONS = {
    # Name: how the arguments start with which it writes.
    "wipefs": ("-a", "--all", "-o", "--offset", "-fa"),
    "sgdisk": ("-Z", "-z", "-o", "-n", "-d", "-t", "-g", "-R", "--zap", "--clear", "--new", "--delete"),
    "mdadm": ("-C", "--create", "--zero-superblock"),
    "zpool": ("create", "labelclear"),
    "badblocks": ("-w", "-svw"),
    "cryptsetup": ("luksFormat", "erase", "luksErase"),
    "nvme": ("format", "sanitize"),
    "hdparm": ("--security-erase", "--write-sector"),
}

PACKAGES = {
    # A package that npx runs, and its program.
    **{f"{name}-cli": name for name in ("netlify", "eas", "fkill")},
    **{f"@{name}/cli": name for name in ("railway", "mikro-orm")},
    "firebase-tools": "firebase",
    "@changesets/cli": "changeset",
    "@aws-amplify/cli": "amplify",
}

FOLLOWERS = {
    "builtins": {
        "change_folder": "cd pushd popd",
        "declare": "export local declare typeset readonly",
        "unset": "unset",
        "set_arguments": "set",
        "shift": "shift",
        "read": "read mapfile readarray",
        "echo": "echo",
        "printf": "printf",
        "replace_shell": "exec",
        "command": "command builtin",
        "trap": "trap",
        "make_temp": "mktemp",
        "locate": "which",
        "last_name": "basename",
        "folder_name": "dirname",
        "real_path": "realpath readlink",
        "alias": "alias",
        "user_name": "whoami id",
        "working_folder": "pwd",
        "some_name": "date seq uname hostname uuidgen nproc",
        "silent": ": true false exit return break continue sleep wait shopt umask",
        "test": "test [ [[",
        "opens_no_file": "type hash man help whereis whatis tldr info kill pkill pgrep ps",
    },
    "files": {
        "remove": "rm grm unlink shred srm rimraf trash trash-put del-cli",
        "gio": "gio",
        "remove_empty_folder": "rmdir",
        "copy": "cp mv install ditto",
        "link": "ln",
        "create": "touch mkdir truncate fallocate mkfifo",
        "tee": "tee sponge",
        "block_copy": "dd",
        "tar": "tar bsdtar gtar",
        "zip_files": "zip",
        "unzip": "unzip",
        "compress": "gzip gunzip bzip2 bunzip2 xz unxz zstd",
        "edit": "vi vim nvim nano emacs ed ex dos2unix",
        "patch": "patch",
        "apply_patch": "apply_patch applypatch",
        "split": "split",
        "rename": "rename",
    },
    "find": {
        "find": "find gfind bfs",
        "fd": "fd fdfind",
        "list_files": "ls tree eza exa stat file du df lsof getfacl",
        "xargs": "xargs gxargs parallel",
    },
    "text": {
        "concatenate": "cat",
        "select_lines": "head tail sort uniq tac shuf",
        "display": "less more bat batcat nl paste od xxd hexdump strings base32 base64 rev fold column comm diff "
        "cmp iconv zcat pr expand view",
        "search": "grep egrep fgrep zgrep rg ag ack",
        "query": "jq yq",
        "sqlite": "sqlite",
    },
    "filters": {"sed": "sed gsed", "awk": "awk gawk mawk", "cut": "cut", "translate": "tr"},
    "writers": {
        "formatter": "black isort rustfmt ruff prettier eslint gofmt goimports shfmt clang-format autopep8 sd",
        "make": "make gmake cmake",
        "make_environment": "venv virtualenv",
        "seven_zip": "7z 7za 7zz",
        "make_key": "ssh-keygen",
        "crontab": "crontab",
    },
    "git": {"git": "git"},
    "mirrors": {"synchronise": "rsync scp"},
    "network": {
        "curl": "curl",
        "wget": "wget",
        "httpie": "http https xh xhs",
        "downloader": "fetch aria2c axel",
        "github": "gh",
        "socket_client": "nc ncat netcat",
        "ssh_client": "ssh sftp mosh ssh-add ssh-copy-id ssh-agent",
        "container_client": "docker podman docker-compose kubectl",
    },
    "interpreters": {
        "shell": "sh bash zsh dash ksh mksh ash fish csh tcsh nu xonsh elvish",
        "source": "source .",
        "evaluate": "eval",
        "interpreter": " ".join(INTERPRETERS),
    },
    "wrappers": {
        "wrapper": " ".join(WRAPPERS),
        "package_manager": " ".join(sorted({*RUNNERS, *INSTALLERS} - {*INTERPRETERS})),
        "npx": "npx bunx pnpx",
        "env": "env cross-env",
        "watch": "watch",
        "scheduler": "at batch",
        "terminal": "tmux screen",
        "with_command_option": "flock script nix-shell sg",
        "with_environment": "op doppler aws-vault infisical dotenvx chamber devbox nix watchexec",
        "with_command_lines": "concurrently hyperfine entr",
        "privileged": "sudo sudoedit doas su runuser pkexec run0 gsudo",
    },
    "system": {
        "change_permissions": "chmod chown chgrp setfacl chattr",
        "disk_tool": " ".join([*DISK_TOOLS, *DISK_ACTIONS]),
        "diskutil": "diskutil",
        "gpg": "gpg",
        "hookledger": "hookledger context-graph-cli hookledger.commands hookledger.commands.entry",
    },
}
PROGRAMS = {
    name: (module, function)
    for module, functions in FOLLOWERS.items()
    for function, names in functions.items()
    for name in names.split()
}
