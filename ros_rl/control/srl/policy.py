"""Builds the `actor` controller from a policy file."""

from dataclasses import replace

from ros_rl.control.catalog import Choice
from ros_rl.control.controller import Controller
from ros_rl.control.srl.actor import Actor
from ros_rl.control.srl.bodies import body_of
from ros_rl.control.srl.network import KIND, Policy
from ros_rl.settings.model import Model
from ros_rl.settings.rig import Rig
from ros_rl.settings.weights import load_policy


def load_actor(rig: Rig, model: Model, path: str) -> Policy:
    """The file's policy, or else the preset's. A model that the user names replaces its own."""
    body = body_of(rig, model)
    policy = Policy.checked(load_policy(KIND, rig, path), body)
    return policy if model == Model.nominal(rig) else replace(policy, model=model)


def build(rig: Rig, model: Model, choice: Choice) -> Controller:
    return Actor(rig, model, load_actor(rig, model, choice.policy))
