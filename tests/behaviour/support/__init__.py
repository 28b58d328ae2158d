"""The machinery of the behaviour suite."""
