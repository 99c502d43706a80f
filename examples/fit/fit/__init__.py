"""Fits a line to noisy points."""
