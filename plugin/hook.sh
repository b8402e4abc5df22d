# Sourced by each hook of the plugin. It must always exit 0.

# Where `hookledger init` has put hooks in the settings, those do the work, and each event is stored once.
if grep -qsE 'hookledger_python=|/hookledger/hook' "${CLAUDE_CONFIG_DIR:-$HOME/.claude}/settings.json" \
    "$CLAUDE_PROJECT_DIR/.claude/settings.json" "$CLAUDE_PROJECT_DIR/.claude/settings.local.json"; then
    exit 0
fi

if ! program=$(PATH=$PATH:$HOME/.local/bin command -v hookledger); then
    # For `coverage`: hooks/background/conditions.py reads these two files.
    home=${HOOKLEDGER_HOME:-${XDG_DATA_HOME:-$HOME/.local/share}/hookledger}
    { [ -e "$home/missed-first" ] || true >>"$home/missed-first"; echo >>"$home/missed"; } 2>/dev/null
    case $(cat) in
    *'"SessionStart"'*) echo '{"systemMessage":"The Hookledger plugin cannot find the hookledger command, so nothing is recorded."}' ;;
    esac
    exit 0
fi

# Asking for the fast command takes a whole start of Python, so the answer is kept until the program changes.
kept=${CLAUDE_PLUGIN_DATA:-/nonexistent}/command.sh
if [ ! -s "$kept" ] || [ "$program" -nt "$kept" ]; then
    { mkdir -p "$CLAUDE_PLUGIN_DATA" && "$program" worker command >"$kept.$$" && mv "$kept.$$" "$kept"; } 2>/dev/null </dev/null
fi
if [ -s "$kept" ]; then . "$kept"; else "$program" hook 2>/dev/null; fi
exit 0
