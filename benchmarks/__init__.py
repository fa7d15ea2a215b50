"""Run as `./run benchmark NAME`. docs/benchmarks.md has the figures."""
