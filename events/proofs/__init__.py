"""Signed checkpoints, and proofs that need no ledger to check. See docs/audit.md."""
