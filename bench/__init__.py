"""Measures vitro against the plain tools that do the same work. Start it with bench/run."""
