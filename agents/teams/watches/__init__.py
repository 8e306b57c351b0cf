"""Moving watches in from changedetection.io, or from a list of addresses."""
