"""The test plan, made from the tests themselves."""
