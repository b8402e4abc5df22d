"""Signs the log's state, exports and audit reports, and checks those signatures without a ledger.

See docs/reference/audit.md.
"""
