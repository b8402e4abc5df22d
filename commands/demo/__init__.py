"""Plays made-up sessions through the real hook into a scratch ledger, for `hookledger demo`."""
