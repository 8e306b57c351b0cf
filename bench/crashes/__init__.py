"""The fault harness: it kills the real server at random, and checks that nothing is lost or doubled."""
