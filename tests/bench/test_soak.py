from dataclasses import replace

import pytest

from myra_bench.soak.result import Sample, SoakResult, Usage

LEVEL = Usage(tasks=10, descriptors=30, resident_mib=100)


@pytest.mark.parametrize(
    ("after", "changes", "breach"),
    [
        (replace(LEVEL, tasks=11, resident_mib=104), {}, None),
        (replace(LEVEL, tasks=13), {}, "tts went from 10 to 13 tasks"),
        (replace(LEVEL, descriptors=33), {}, "tts went from 30 to 33 file descriptors"),
        (replace(LEVEL, resident_mib=106), {}, "tts grew by 6.0% over the second half"),
        (LEVEL, {"cancels_seen": {"llm-relay": 99, "tts": 100}}, "only 99 of 100 cancels reached llm-relay"),
        (LEVEL, {"failures": {"Lost.": 2}}, "2 connections failed: Lost."),
    ],
)
def test_the_verdict(after, changes, breach):
    # An earlier peak excuses nothing.
    first = Sample(0, {"tts": replace(LEVEL, resident_mib=110)})
    halfway, last = Sample(50, {"tts": LEVEL}), Sample(100, {"tts": after})
    result = SoakResult(1, 100, 10, {"llm-relay": 100, "tts": 100}, {}, halfway, last, (first, halfway, last))
    assert replace(result, **changes).breaches == ((breach,) if breach else ())


@pytest.mark.parametrize(
    ("second_half_mib", "breach"),
    [
        ([100, 100, 130, 130, 131, 130], None),
        ([100, 100.9, 101.8, 102.7, 103.6, 104.5], None),
        ([100, 101.1, 102.2, 103.3, 104.4, 105.5], "tts grew by 5.5% over the second half"),
        ([100, 102, 132, 134, 136, 138], "tts grew by 38.0% over the second half"),
        ([100, 100, 105, 105, 105, 110], "tts grew by 10.0% over the second half"),
    ],
)
def test_growth_that_goes_on_is_a_leak_and_a_single_step_is_not(second_half_mib, breach):
    sizes = [50, 60, 70, 80, 90, *second_half_mib]
    samples = tuple(Sample(10 * stage, {"tts": replace(LEVEL, resident_mib=mib)}) for stage, mib in enumerate(sizes))
    result = SoakResult(1, 100, 10, {"llm-relay": 100, "tts": 100}, {}, samples[5], samples[-1], samples)
    assert result.breaches == ((breach,) if breach else ())
