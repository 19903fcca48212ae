import os
import signal
from pathlib import Path

from ros_rl.records.analysis import Analysis
from ros_rl.records.report import summary
from ros_rl.records.run_log import read_run


def test_a_recorded_run_survives_its_recorders_death_and_the_rig_carries_on(graph):
    bag = graph.folder / "bags" / "run"
    launcher = graph.cli(
        "up",
        "--sim",
        "--controller",
        "pid",
        "--namespace",
        "one",
        "--record",
        bag,
        "--duration",
        "100",
    )
    client = graph.client("one")
    client.wait_mode("auto")
    graph.wait(lambda: int(client.values("recorder").get("messages", 0)) > 100, 60)
    client.wait_held(client.set_target(10, 0, 0))
    graph.spin(2.5)
    pids = Path(f"/proc/{launcher.pid}/task/{launcher.pid}/children").read_text().split()
    os.kill(
        next(
            int(pid) for pid in pids if "\0recorder\0" in Path(f"/proc/{pid}/cmdline").read_text()
        ),
        signal.SIGKILL,
    )
    client.wait_held(client.set_target(0, 5, 0))
    assert client.mode == "auto"

    run = Analysis(read_run(bag))
    assert run.log.settings["launch"]["controller"] == summary(run)["controller"] == "pid"
    assert run.estimate.target_angles[-1].round().tolist() == [10, 0, 0]
    assert run.truth.error_sizes[-1] < 2 < run.truth.error_sizes.max()
    assert "never overwritten" in graph.run("up", "--sim", "--record", bag, status=1)
