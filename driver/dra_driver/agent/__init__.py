"""Hosts many drivers on one node, each in a process that a test can stop or kill."""
