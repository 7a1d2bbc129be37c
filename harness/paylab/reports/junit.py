"""`junit.xml`. It is green exactly when the run's exit code is 0, so doubt is an error and never a skip."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from paylab.checks.findings import Finding
from paylab.checks.summary import Summary, is_failure
from paylab.reports import phrases
from paylab.reports.terminal import labelled, printable

_COUNTED = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def junit_xml(summary: Summary) -> bytes:
    root = Element("testsuites", name="paylab")
    suites: dict[str, Element] = {}

    def add_case(target: str, name: str) -> Element:
        if target not in suites:
            suites[target] = SubElement(root, "testsuite", name=printable(target))
        return SubElement(suites[target], "testcase", classname=printable(target), name=printable(name))

    for finding in summary.findings:
        _fill(add_case(finding.target, finding.scenario), finding)
    for target in summary.unjudged_targets:
        SubElement(add_case(target, "any scenario"), "error", type="inconclusive", message="nothing was judged")
    for finding in (each for each in summary.failed_baselines if each.expectation == "known"):
        message = f"{finding.scenario} is violated, so nothing that builds on it was run"
        SubElement(add_case(finding.target, "the other scenarios"), "error", type="inconclusive", message=message)
    if not summary.complete:
        error = SubElement(add_case("paylab", "the whole run"), "error", type="incomplete")
        error.set("message", "the run did not reach its end")
        error.text = "\n".join(printable(failure.reason) for failure in summary.failures)
    for element in (root, *suites.values()):
        element.attrib |= {name: str(len(list(element.iter(tag)))) for name, tag in _COUNTED.items()}
    indent(root)
    return bytes(tostring(root, "utf-8", xml_declaration=True)) + b"\n"


def _fill(case: Element, finding: Finding) -> None:
    message = printable(phrases.gist(finding))
    body = "\n".join([f"{phrases.verdict_words(finding)}: {message}", *labelled(phrases.rows(finding))])
    if is_failure(finding):
        kind = "uncaught" if finding.expectation else min(finding.violations, key=lambda each: each.known).invariant
        SubElement(case, "failure", type=kind, message=message).text = body
    elif finding.verdict == "inconclusive":
        SubElement(case, "error", type="inconclusive", message=message).text = body
    elif finding.verdict == "skipped":
        SubElement(case, "skipped", message=message)
    elif finding.expectation == "known":
        SubElement(case, "skipped", type="known", message=f"a known finding: {message}").text = body
    elif finding.verdict == "violated":
        SubElement(case, "system-out").text = body
