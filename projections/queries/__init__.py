"""Answers what people ask of recorded sessions: replay, audit, coverage and the like."""
