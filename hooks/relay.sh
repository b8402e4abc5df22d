# Sourced by the installed hook command, which sets hookledger_python, hookledger_hooks and perhaps
# hookledger_home and hookledger_host. Hands the payload on stdin to the warm worker, or else to a fresh interpreter.
# It must always exit 0, unless that command has defined hookledger_guard. It needs nothing beyond POSIX.
# worker/slots.py is the other side.

if [ -n "${ZSH_VERSION-}" ]; then emulate sh; fi
set +efu
umask 077
home=${HOOKLEDGER_HOME:-${hookledger_home:-${XDG_DATA_HOME:-$HOME/.local/share}/hookledger}}
case $home in "~/"*) home=$HOME/${home#??} ;; esac
run=$home/run

direct() {
    if [ -x "$hookledger_python" ]; then
        HOOKLEDGER_HOST=$hookledger_host HOOKLEDGER_HOST_PID=$PPID \
            "$hookledger_python" -IS "$hookledger_hooks/launch.py" hook "$home" "$@" 2>/dev/null && exit 0
    fi
    # For `coverage`: background/conditions.py reads these two files.
    { [ -e "$home/missed-first" ] || true >>"$home/missed-first"; echo >>"$home/missed"; } 2>/dev/null
    if command -v hookledger_guard >/dev/null; then hookledger_guard; fi
    # An interpreter that died has already used up the payload.
    case $(cat 2>/dev/null)${CURSOR_PROJECT_DIR:+'"cursor_version"'} in
    *'"cursor_version"'*) echo '{"permission":"allow"}' ;;
    *'"SessionStart"'*)
        echo '{"hookSpecificOutput":{"hookEventName":"SessionStart","additionalContext":"[CONSCIOUSNESS: UNAVAILABLE]"},"systemMessage":"Hookledger cannot start Python, so nothing is recorded. Reinstall it and run hookledger init."}'
        ;;
    esac
    exit 0
}

[ "${HOOKLEDGER_WORKER-}" != off ] && [ ! -e "$home/breakers/worker" ] && [ -p "$run/wake" ] || direct
{ read -r pid <"$run/pid" && kill -0 "$pid"; } 2>/dev/null || direct

# A slot is ours if we are the one to create its request. Its name is the delivery key.
slot=
set -C
for fifo in "$run"/*.fifo; do
    [ -p "$fifo" ] && [ ! -e "${fifo%.fifo}.request" ] || continue
    written=
    {
        {
            written=no
            printf '%s\000' "HOOKLEDGER_HOST_PID=$PPID" "HOME=$HOME" "TMPDIR=$TMPDIR" "TMUX=$TMUX" \
                "TMUX_PANE=$TMUX_PANE" "CLAUDE_PROJECT_DIR=$CLAUDE_PROJECT_DIR" "CLAUDE_ENV_FILE=$CLAUDE_ENV_FILE" \
                "CLAUDE_CONFIG_DIR=$CLAUDE_CONFIG_DIR" "CURSOR_PROJECT_DIR=$CURSOR_PROJECT_DIR" \
                "CODEX_HOME=$CODEX_HOME" "COPILOT_HOME=$COPILOT_HOME" "GEMINI_PROJECT_DIR=$GEMINI_PROJECT_DIR" \
                "GEMINI_CLI_HOME=$GEMINI_CLI_HOME" "CI=$CI" "GITHUB_ACTIONS=$GITHUB_ACTIONS" \
                "HOOKLEDGER_HOST=$hookledger_host" "" && written=yes
        } >"${fifo%.fifo}.request"
    } 2>/dev/null || [ -n "$written" ] || continue
    [ "$written" = yes ] || break
    if [ -p "$fifo" ]; then
        slot=${fifo%.fifo}
        break
    fi
done
set +C
[ -n "$slot" ] || direct
key=${slot##*/}

# Read-write, so that opening a FIFO never blocks. The request stays readable on 5 even once it is removed.
{ command exec 3<>"$run/wake" 4<>"$slot.fifo" 8<"$slot.fifo" 5<"$slot.request" 6>>"$slot.request" 7<&0; } 2>/dev/null ||
    direct

# Background jobs hold none of the host's output pipes. Loading a locale would take each a quarter of a millisecond.
timer=
if [ -z "${BASH_VERSION-}${ZSH_VERSION-}" ]; then
    # This shell's `read` has no time limit. So a sleep is left as the FIFO's only writer, and its end ends the input.
    # It starts first, since later it would take a core from the worker.
    LC_ALL=C sleep 1 >/dev/null 2>&1 3>&- 7<&- &
    timer=$!
fi
{
    LC_ALL=C cat <&7 >&6
    printf '\000%s %s\n' "$key" "$?" >&6
    echo "$key" >&3
} >/dev/null 2>&1 4>&- &
echo "$key" >&3

line=
if [ -z "$timer" ]; then
    IFS= read -r -t 1 line <&4
else
    exec 4>&-
    IFS= read -r line <&8
    kill "$timer" 2>/dev/null
fi

case $line in
=) ;;
=*) printf '%s\n' "${line#=}" ;;
file)
    cat "$slot.reply" 2>/dev/null
    rm -f "$slot.reply"
    ;;
direct) direct "$key" <&5 3>&- 4>&- 6>&- 7<&- 8<&- ;;
*) direct "$key" timeout <&5 3>&- 4>&- 6>&- 7<&- 8<&- ;;
esac
exit 0
