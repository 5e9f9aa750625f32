"""Brings pytest's junit.xml into line with the report."""

from pathlib import Path
from xml.etree import ElementTree

from dra_conformance.reports.model import Outcome, Report, Result


def amend(path: Path, report: Report) -> None:
    """pytest calls any exception in a test a failure, and knows nothing of what was not judged."""
    tree = ElementTree.parse(path)
    (suite,) = tree.iter("testsuite")
    for case in suite.iter("testcase"):
        is_error = case.find(f"properties/property[@name='outcome'][@value='{Outcome.ERROR}']") is not None
        for failure in case.findall("failure") if is_error else ():
            failure.tag = "error"
    if report.verdict and report.verdict.result is Result.INCOMPLETE:
        whole = ElementTree.SubElement(
            suite, "testcase", classname="dra-conformance", name="the run is complete"
        )
        ElementTree.SubElement(whole, "error", message="; ".join(report.verdict.reasons))
    for count, tag in {"tests": ".", "failures": "failure", "errors": "error"}.items():
        suite.set(count, str(len(suite.findall(f"testcase/{tag}"))))
    tree.write(path, encoding="utf-8", xml_declaration=True)
