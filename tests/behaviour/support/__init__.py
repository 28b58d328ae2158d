"""Helpers and fixtures of the behaviour suite."""

from pathlib import Path

PROJECT = Path(__file__).resolve().parents[3]
