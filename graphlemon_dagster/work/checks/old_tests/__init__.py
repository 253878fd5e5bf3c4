"""Checks a change against the tests that were there before it."""
