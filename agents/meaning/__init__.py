"""Comparing texts by what they mean. It uses no Django, and its arithmetic runs in a process of its own."""
