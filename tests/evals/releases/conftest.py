import pytest


@pytest.fixture
def open_line(open_desk):
    """`open_line(rollout)` gives a support agent whose first version is live in prod."""
    from tests.evals.releases.line import Line, answer

    def opened(rollout, **options):
        line = Line(open_desk(answer, **options))
        line.set_gate(rollout)
        line.release(line.first)
        return line

    return opened
