import pytest


@pytest.fixture(autouse=True)
def _no_deadline(monkeypatch):
    """A verdict in a test must not depend on the machine's speed."""
    monkeypatch.setattr("hookledger.hooks.gate.limits.MAX_SECONDS", 600)
    monkeypatch.setattr("hookledger.hooks.gate.paths.repository._TIMEOUT_SECONDS", 600)
