"""RDDL: finding, parsing, grounding and compiling models."""
