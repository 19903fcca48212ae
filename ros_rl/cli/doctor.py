"""`ros-rl doctor`."""


def doctor() -> None:
    raise NotImplementedError
