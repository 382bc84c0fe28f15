"""What an error that a GPU reports means, as it stands in a job's log."""

import pytest

from harness.reports import reports_in, unknot


def finding_for(message):
    lines = [
        "Traceback (most recent call last):",
        '  File "/srv/train.py", line 41, in step',
        "    total += loss.item()",
        f"RuntimeError: {message}",
    ]
    (report,) = reports_in(
        unknot("--json", "-", input="".join(f"[rank5]: {line}\n" for line in lines)).stdout
    )
    finding = report["findings"][0]
    return " ".join([*finding["evidence"], finding["remedy"]])


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        ("uncorrectable ECC error encountered", "Xid"),
        ("out of memory", "less of the GPU's memory"),
        ("an illegal memory access was encountered", "CUDA_LAUNCH_BLOCKING"),
    ],
)
def test_the_rank_is_named_with_advice_for_the_error(error, advice):
    words = finding_for(f"CUDA error: {error}")
    assert "The GPU of rank 5" in words
    assert advice in words


def test_another_error_does_not_blame_the_gpu():
    assert "GPU" not in finding_for("the ECC table is out of memory")
