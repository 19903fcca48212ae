import numpy as np
import pytest

from ros_rl.control.srl.network import forward
from ros_rl.learning.replay import Replay
from ros_rl.settings.srl import LearnerSettings

torch = pytest.importorskip("torch", reason="the learner needs torch")

from ros_rl.learning.actor_critic import ActorCritic  # noqa: E402
from ros_rl.learning.networks import Adam, Networks  # noqa: E402


@pytest.mark.parametrize("outputs", [1, 3])
def test_the_written_out_gradients_and_adam_match_torchs_own(outputs):
    random = torch.Generator().manual_seed(0)
    networks = Networks(2, (5, 16, 16, outputs))
    networks.initialise(random, 1.0)
    ours, flat = Adam(networks), networks.flat.clone().requires_grad_()
    theirs = torch.optim.Adam([flat], 0.01)
    for _ in range(5):
        inputs = torch.randn(8, 5, generator=random).requires_grad_()
        w0, b0, w1, b1, w2, b2 = networks.views(flat)
        values = ((inputs @ w0 + b0).relu() @ w1 + b1).relu() @ w2 + b2
        passed = networks.forward(inputs.detach())
        if outputs == 1:
            (slope,) = torch.autograd.grad(values[0].sum(), inputs, retain_graph=True)
            first = networks.first()
            found = first.input_slope(first.forward(inputs.detach()), 2)
            torch.testing.assert_close(found[0], slope[:, 2:])
        theirs.zero_grad()
        (0.5 * values.square().sum()).backward()
        networks.backward(passed, passed[3], ours.gradients)
        torch.testing.assert_close(ours.gradient, flat.grad)
        ours.step(0.01)
        theirs.step()
        torch.testing.assert_close(networks.flat, flat.detach())


@pytest.mark.parametrize("update", ["td3", "plain"])
def test_each_update_learns_an_action_whose_reward_comes_a_step_later(update):
    """From (x, 0), action a leads to (a − x/2, 1), which pays less the further it is from zero."""
    random, replay = np.random.default_rng(0), Replay(4000, 2, 1)
    x, a = random.uniform(-1, 1, (2, 2000, 1))
    first, second = np.hstack([x, 0 * x]), np.hstack([a - x / 2, 1 + 0 * x])
    replay.add(first, a, np.zeros(2000), np.zeros(2000, bool), second)
    replay.add(second, x, -np.abs(second[:, 0]), np.ones(2000, bool), first)
    settings = LearnerSettings(update=update, hidden=32, learning_rate=3e-3)
    learner = ActorCritic(2, 1, settings, 0)
    for _ in range(200):
        learner.update(replay.sample(random, (8, 128)))
    assert np.abs(forward(learner.steady_layers, np.float32(first)) - x / 2).mean() < 0.1


def test_the_replay_keeps_the_newest_rows_in_order():
    replay = Replay(5, 1, 1)
    for count in (3, 4):
        replay.extend(np.arange(count)[:, None] + np.full((count, 5), 10 * count))
    assert replay.rows()[:, 0].tolist() == [32, 40, 41, 42, 43]
