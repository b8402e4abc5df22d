"""Signs checkpoints, exports and reports, and checks them without a ledger. See docs/audit.md."""
