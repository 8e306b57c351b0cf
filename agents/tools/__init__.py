"""What agents can do, a module for each family of tools. `tool.py` says how one declares itself."""
