"""Benchmarks. Each compares in one run, and prints what the docs quote."""
