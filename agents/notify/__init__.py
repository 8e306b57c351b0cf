"""Notices to the owner through Apprise and Telegram, and the bot that takes the owner's replies."""
