"""Monitors, which check a model on a schedule, and the alerts that they raise."""
