"""Reads the hook payloads and the session files of Gemini CLI."""
