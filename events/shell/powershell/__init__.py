"""Reads PowerShell into the same statements as a POSIX shell command. Start at `statements.read_powershell`."""
