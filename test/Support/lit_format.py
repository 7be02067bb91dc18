"""A lit format that reports the cases that `harness.main` skipped, which exit as passes do."""

import atexit
import re

import lit.formats
import lit.Test

PARTLY_SKIPPED = lit.Test.ResultCode("PARTLY_SKIPPED", "Partly Skipped", isFailure=False)

# lit puts "# | " before each line that a command printed.
_SKIPPED_CASE = re.compile(r"^# \| skipped (\w+: .*)$", re.MULTILINE)
_NO_CASE_RAN = re.compile(r"^# \| no case ran$", re.MULTILINE)

# Not a member of the format, which lit copies to a worker with each test.
_tests = []


class SkipAwareTest(lit.formats.ShTest):
    """Gives UNSUPPORTED if every case was skipped, and PARTLY_SKIPPED if some were."""

    def getTestsForPath(self, *arguments):  # noqa: N802
        for test in super().getTestsForPath(*arguments):
            _tests.append(test)
            yield test

    def execute(self, test, lit_config):
        result = super().execute(test, lit_config)
        if result.code is lit.Test.PASS and _SKIPPED_CASE.search(result.output):
            no_case_ran = _NO_CASE_RAN.search(result.output)
            result.code = lit.Test.UNSUPPORTED if no_case_ran else PARTLY_SKIPPED
        return result


@atexit.register
def _list_skipped_cases():
    """Follows lit's summary, which has no reasons and cannot list a result code of ours."""
    lines = sorted(
        f"  {test.getFullName()}, {case}"
        for test in _tests
        if test.result
        for case in _SKIPPED_CASE.findall(test.result.output)
    )
    if lines:
        print(f"\nSkipped Cases ({len(lines)}):", *lines, sep="\n")
