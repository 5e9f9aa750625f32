"""The pytest plugin. It starts nothing unless a test marked with `behaviour` is selected."""

pytest_plugins = [
    f"{__name__}.{name}" for name in ("options", "selection", "fixtures", "checking", "judging", "run")
]
