"""Benchmark suites, the peers that they run beside, and the scripts that report and compare them."""
