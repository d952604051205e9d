"""The benchmark's table, on returns whose scores are known."""

from benchmarks.plan_rivals import report


def test_the_lead_is_over_the_better_rival_and_a_failure_scores_zero(capsys):
    def instance(**runs):
        return {"floor": 10} | {planner: {"returns": returns} for planner, returns in runs.items()}

    report(
        {
            "A": instance(selector=[27, 33], PROST=[16, 24], JaxPlan=[5, 5]),
            "B": instance(selector=[11, 11], PROST=None),
            "C": instance(selector=[14, 16], PROST=[10, 10], JaxPlan=[20, 20]),
            "D": instance(selector=None, PROST=[12, 12]),
        }
    )
    output = capsys.readouterr().out
    assert "| A | 10.0 | 30.0 ± 3.0 | 20.0 ± 4.0 | 5.0 ± 0.0 | +2.0 |" in output
    assert "| B | 10.0 | 11.0 ± 0.0 | failed |  |  |" in output
    assert "by over two standard errors on: C, D\n" in output
    assert "PROST's 4 domains: 0.62 against 0.38" in output
    assert "JaxPlan's 2 domains: 0.75 against 0.50" in output
