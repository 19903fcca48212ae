"""`ros-rl identify`."""


def identify() -> None:
    raise NotImplementedError
