"""Benchmarks. `python -m bench --help` describes the main one; docs/performance.md has the method."""
