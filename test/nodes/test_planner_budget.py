from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter


def test_an_overrunning_planner_says_so_and_still_holds(graph):
    graph.start_rig(arm=True)
    graph.start("planner", **{"planner.budget_ms": 0.01})
    client = graph.client()
    client.wait_mode("auto")
    client.wait_held(client.set_target(10, -5, 0))
    graph.wait(lambda: "overran" in client.headline("planner"))

    service = client.node.create_client(SetParameters, "planner/set_parameters")
    budget = Parameter("planner.budget_ms", value=8.0).to_parameter_msg()
    assert client.call(service, parameters=[budget]).results[0].successful
    graph.wait(lambda: client.values("planner").get("iterations") == "3 of 3", 60)
