"""`python -m ros_rl.nodes NAME ...` is the executable NAME, wherever scripts were installed."""

import sys

from ros_rl.nodes.entry import start

start(sys.argv.pop(1))
