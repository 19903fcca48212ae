"""A critic Q(s, a) and a deterministic actor π(s), updated from replayed transitions."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from ros_rl.geometry.vector import Array
from ros_rl.learning.networks import Adam, Networks
from ros_rl.settings.srl import LearnerSettings

# TD3 (Fujimoto, van Hoof and Meger, 2018): noise on the target's action, and a delayed actor.
SMOOTHING, ACTOR_DELAY = 0.1, 2
# Keeps tanh off its flat ends, where the actor would stop learning.
SATURATION_COST = 1e-3


class ActorCritic:
    def __init__(
        self,
        features: int,
        actions: int,
        settings: LearnerSettings,
        seed: int,
        restraint: Array | None = None,
    ) -> None:
        """`restraint` is each output's cost for straying from zero, which quiets useless ones."""
        torch.set_num_threads(1)
        self.settings, self.rate = settings, settings.learning_rate
        self.actor_share = 1.0
        """The actor's step size, as a share of `rate`."""
        self.updates = 0
        self._features, self._inputs = features, features + actions
        self._random = torch.Generator().manual_seed(seed)
        hidden = settings.hidden
        self.actor = Networks(1, (features, hidden, hidden, actions))
        self.critics = Networks(
            2 if settings.update == "td3" else 1, (self._inputs, hidden, hidden, 1)
        )
        self.actor.initialise(self._random, 0.05)
        self.critics.initialise(self._random, 1.0)
        self._actor_target, self._critic_targets = self.actor.twin(), self.critics.twin()
        self._critic = self.critics.first()
        self.actor_adam, self.critic_adam = Adam(self.actor), Adam(self.critics)
        costs = np.zeros(actions) if restraint is None else restraint
        self._restraint = torch.tensor(costs + SATURATION_COST, dtype=torch.float32)
        self.layers = tuple(layer[0].numpy() for layer in self.actor.layers)
        """The actor, as NumPy views that follow it."""
        self.steady_layers = tuple(layer[0].numpy() for layer in self._actor_target.layers)
        """Its running average, which is less noisy."""

    def start_from(self, layers: tuple[Array, ...]) -> None:
        for own, steady, given in zip(self.layers, self.steady_layers, layers, strict=True):
            own[:] = steady[:] = given

    def update(self, batches: Array, *, critic_only: bool = False) -> None:
        """An update for each batch of replay rows. They share one pass of the target networks."""
        # A dead unit's moments decay into denormal numbers, which are slow. The switch is global.
        torch.set_flush_denormal(True)
        try:
            with torch.inference_mode():
                self._update(torch.from_numpy(batches), critic_only)
        finally:
            torch.set_flush_denormal(False)

    def _update(self, rows: Tensor, critic_only: bool) -> None:
        inputs = self._inputs
        targets = self._targets(rows.flatten(0, 1)).view(len(rows), -1, 1)
        for taken, target in zip(rows[:, :, :inputs].contiguous(), targets, strict=True):
            self.updates += 1
            passed = self.critics.forward(taken)
            self.critics.backward(passed, passed[3].sub_(target), self.critic_adam.gradients)
            self.critic_adam.step(self.rate)
            plain = self.settings.update == "plain"
            if not critic_only and (plain or self.updates % ACTOR_DELAY == 0):
                self._improve_actor(taken, target if plain else None)
        share = 1.0 - (1.0 - self.settings.target_rate) ** (len(rows) / ACTOR_DELAY)
        self._actor_target.flat.lerp_(self.actor.flat, share)
        self._critic_targets.flat.lerp_(self.critics.flat, share)

    def state(self) -> dict[str, Array]:
        """Networks and optimisers, as views."""
        counts = [self.updates, self.actor_adam.steps, self.critic_adam.steps]
        tensors = {name: tensor.numpy() for name, tensor in self._tensors().items()}
        return tensors | {
            "counts": np.array(counts),
            "rates": np.array([self.rate, self.actor_share]),
        }

    def restore(self, state: Mapping[str, Array]) -> None:
        for name, tensor in self._tensors().items():
            tensor.numpy()[:] = state[name]
        self.updates, self.actor_adam.steps, self.critic_adam.steps = map(int, state["counts"])
        self.rate, self.actor_share = state["rates"].tolist()

    def _tensors(self) -> dict[str, Tensor]:
        return {
            "actor": self.actor.flat,
            "actor_target": self._actor_target.flat,
            "actor_mean": self.actor_adam.mean,
            "actor_square": self.actor_adam.square,
            "critics": self.critics.flat,
            "critic_targets": self._critic_targets.flat,
            "critic_mean": self.critic_adam.mean,
            "critic_square": self.critic_adam.square,
        }

    def _targets(self, rows: Tensor) -> Tensor:
        """y = r + γ·Q(s′, π(s′)), by the lower of the critics."""
        inputs = self._inputs
        after = rows[:, inputs + 2 :]
        actions = self._actor_target.forward(after)[3][0].tanh_()
        if self.settings.update == "td3":
            noise = torch.randn(actions.shape, generator=self._random).clamp_(-2.5, 2.5)
            actions.add_(noise, alpha=SMOOTHING).clamp_(-1.0, 1.0)
        values = self._critic_targets.forward(torch.cat([after, actions], 1))[3].amin(0)[:, 0]
        return torch.addcmul(
            rows[:, inputs], rows[:, inputs + 1], values, value=self.settings.discount
        )

    def _improve_actor(self, taken: Tensor, target: Tensor | None) -> None:
        observations = taken[:, : self._features]
        passed = self.actor.forward(observations)
        actions = passed[3].tanh()
        valued = self._critic.forward(torch.cat([observations, actions[0]], 1))
        if target is None:
            uphill = self._critic.input_slope(valued, self._features)
        else:
            uphill = (taken[:, self._features :] - actions).mul_(target > valued[3])
        slope = uphill.mul_(actions.square_().sub_(1.0)).addcmul_(passed[3], self._restraint)
        self.actor.backward(passed, slope, self.actor_adam.gradients)
        self.actor_adam.step(self.actor_share * self.rate)
