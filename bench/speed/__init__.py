"""The speed benchmarks. Each ratio has both of its sides measured in turns, in one run."""
