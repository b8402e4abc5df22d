"""Simulates PowerShell's cmdlets and expressions, cmd's commands, and the programs that come with Windows.

Most are followed as the POSIX program that does the same, so that one set of rules judges both.
"""
