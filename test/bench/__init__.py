"""The benchmark behind "make bench".  docs/performance.md explains its method."""
