"""Scheduling problems that are described by pictures, with or without features."""
