"""Imitates Codex, for stories that only run commands. It fires Codex's hooks, and keeps no transcript."""

from pathlib import Path

from ...events.system.text import Json
from .agent import Agent


class CodexAgent(Agent):
    def _write(self, type: str, **fields: object) -> None:
        pass

    def _hook(self, event: str, **fields: object) -> Json:
        if event == "PostToolBatch":
            return {}
        rollout = Path.home() / ".codex" / "sessions" / f"rollout-{self.session_id}.jsonl"
        place = {"session_id": self.session_id, "transcript_path": str(rollout), "cwd": str(self.project)}
        turn = {"turn_id": self._prompt_id, "permission_mode": "default"} if self._prompt_id else {}
        return self.stage.send({**place, **turn, "hook_event_name": event, **fields, "model": "gpt-5.3-codex"})
