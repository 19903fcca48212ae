from ros_rl.control.planning.budget import Budget


def steps(budget, count, fixed_ms, each_ms):
    """On a machine that needs these times. Returns the iterations of each step."""
    taken = []
    for _ in range(count):
        taken.append(budget.iterations)
        budget.spend((fixed_ms + each_ms * budget.iterations) / 1000)
    return taken


def budget_of(milliseconds, period_s=0.02):
    budget = Budget(6)
    budget.allow(milliseconds, period_s)
    return budget


def test_a_slow_machine_plans_less_and_is_then_never_late():
    budget = budget_of(2.0)
    assert set(steps(budget, 5000, 0.5, 0.6)[10:]) == {2}
    assert budget.overruns < 10


def test_one_stall_changes_nothing():
    budget = budget_of(2.0)
    steps(budget, 20, 0.1, 0.1)
    budget.spend(0.05)
    assert set(steps(budget, 20, 0.1, 0.1)) == {6}
    assert budget.overruns == 1


def test_a_machine_too_slow_to_search_seldom_tries_again():
    budget = budget_of(2.0)
    assert steps(budget, 10_000, 0.5, 5.0).count(0) > 9950


def test_the_search_grows_back_when_the_machine_is_free_again():
    budget = budget_of(2.0)
    steps(budget, 30, 3.0, 1.0)
    assert budget.iterations == 0
    assert steps(budget, 1500, 0.1, 0.1)[-1] == 6


def test_a_short_frame_caps_the_budget():
    assert budget_of(10.0, 0.005).seconds == 0.002
