"""Pages that need JavaScript. Chromium runs their scripts, and Tholos makes every request for it."""
