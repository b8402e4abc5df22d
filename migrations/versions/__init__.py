"""One module for each revision. List a new one in `events.store.log_file.SCHEMA_REVISIONS` too."""
