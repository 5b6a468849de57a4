"""Learners that write rulebases."""
