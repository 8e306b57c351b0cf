"""Benchmarks of Tholos's own code. Each module has the command for `tholos measure NAME`."""
