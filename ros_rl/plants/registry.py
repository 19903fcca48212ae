"""Finds the plant that a rig file names."""

from typing import cast

from ros_rl.errors import UserError
from ros_rl.plants import pendulum, wheels
from ros_rl.plants.body import BodyPlant

SERVO_CHAIN = "servo_chain"
_BODY_PLANTS = {"pendulum": pendulum, "wheels": wheels}


def body_plant(name: str) -> BodyPlant:
    if name not in _BODY_PLANTS:
        known = ", ".join([SERVO_CHAIN, *_BODY_PLANTS])
        raise UserError(f"there is no plant '{name}'; use one of {known}")
    return cast(BodyPlant, _BODY_PLANTS[name])
