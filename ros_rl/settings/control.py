"""Settings of the PID and the planner."""

from pydantic import model_validator

from ros_rl.settings.section import Section, option, setting


class PidGains(Section):
    """The output is an angle for a servo, and an angular acceleration for a wheel."""

    kp: float = setting(0.2, 0.0, 1e4, "Gain on the error.")
    ki: float = setting(9.0, 0.0, 1e5, "Gain on the error's integral.")
    kd: float = setting(0.01, 0.0, 1e3, "Gain on the error's rate.")
    feed_forward: float = setting(
        1.0, 0.0, 2.0, "Share of the target's motion that is fed forward."
    )
    preview_s: float = setting(0.05, 0.0, 0.5, "How far ahead the feed-forward looks.")


class CostWeights(Section):
    attitude: float = setting(1.0, 0.0, 1e6, "Squared attitude error, in rad².", live=True)
    rate: float = setting(0.015, 0.0, 1e6, "Squared rate error, in (rad/s)².", live=True)
    move: float = setting(1e-3, 0.0, 1e6, "Size of a change of command.", live=True)
    effort: float = setting(0.0, 0.0, 1e6, "Squared torque over inertia (wheels).", live=True)
    momentum: float = setting(0.0, 0.0, 1e6, "Squared momentum over inertia (wheels).", live=True)


class SearchSettings(Section):
    samples: int = setting(64, 1, 65_536, "Sequences tried in an iteration; rounded up to 64s.")
    iterations: int = setting(3, 1, 50, "Rounds of sampling and refitting.")
    elites: int = setting(8, 1, 4096, "The best sequences, to which the Gaussian is refitted.")
    horizon: int = setting(8, 2, 200, "Steps planned ahead.")
    knots: int = setting(5, 2, 200, "Points along the horizon between which noise is interpolated.")
    spread: float = setting(0.05, 1e-4, 2.0, "First σ, as a share of half the command's range.")
    scale_decades: float = setting(
        1.5, 0.0, 4.0, "Each sample's noise is scaled down by up to this many powers of ten."
    )
    seeded: bool = option(True, "Also try a feedback law's sequence, and holding the last command.")

    @model_validator(mode="after")
    def _elites_fit(self) -> "SearchSettings":
        if self.elites > self.samples:
            raise ValueError("needs no more elites than samples")
        return self


class PlannerSettings(SearchSettings):
    step_s: float = setting(0.02, 0.005, 0.2, "Length of a planning step.")
    weights: CostWeights = CostWeights()
