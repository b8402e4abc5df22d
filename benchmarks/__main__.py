"""`make bench ARGS="..."`: all parts, or those named."""

import argparse
import os
import platform
from pathlib import Path

from benchmarks import bulk, client, copies, dashboard, hooks, importing, ratios, scale


def main() -> None:
    parts = {
        "ratios": lambda: ratios.main(options.transcripts),
        "hooks": lambda: hooks.against_peers(options.rounds),
        "succession": hooks.in_quick_succession,
        "quick": lambda: hooks.quick_commands(options.rounds),
        "client": client.main,
        "copies": lambda: copies.main(options.rounds),
        "appends": bulk.appends,
        "redaction": bulk.hostile_redaction,
        "import": lambda: importing.against_agentsview(options.transcripts),
        "growth": lambda: importing.growth(options.transcripts),
        "forget": lambda: importing.forgetting(options.transcripts),
        "huge": importing.huge_transcript,
        "dashboard": dashboard.main,
        "memory": lambda: scale.worker_memory(options.events // 10),
        "search": lambda: scale.search_at_scale(options.events),
        "scale": lambda: scale.large_against_small(options.events),
    }
    parser = argparse.ArgumentParser(prog="make bench")
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--rounds", type=int, default=240)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--transcripts", type=Path, nargs="+", default=[], help="folders of real transcripts to import")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"no such part: {', '.join(unknown)}")
    print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    for name in options.parts or parts:
        parts[name]()


main()
