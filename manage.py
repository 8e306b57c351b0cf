#!/usr/bin/env python3
"""The `tholos` command, run from a checkout."""

from tholos_site.cli import main

if __name__ == "__main__":
    main()
