"""Installs, checks and removes Hookledger's hooks in the settings of hosts: agent programs such as Claude Code."""
