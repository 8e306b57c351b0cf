"""Fetching a web address safely, and reading its bytes as a page, a feed or an offer."""
