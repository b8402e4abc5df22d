"""Serves the dashboard. Its pages are rendered on the server, with a little script to scrub, filter and refresh."""
