"""Declares, validates and caches the files that people write by hand, such as `config.toml`."""
