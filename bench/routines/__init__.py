"""What the starter teams cost: model calls, seconds and tokens. Each measure runs in a sandbox."""
