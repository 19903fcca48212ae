"""The actor-critic and its training. The only importer of torch."""

from importlib.util import find_spec

from ros_rl.errors import UserError


def require_torch() -> None:
    if find_spec("torch") is None:
        raise UserError(
            "training an actor needs torch, which is not installed: run `make venv`, "
            "or install ros_rl with its `train` extra"
        )
