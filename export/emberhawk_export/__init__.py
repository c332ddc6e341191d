"""Checkpoints to a bundle."""
