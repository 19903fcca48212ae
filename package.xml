<?xml version="1.0"?>
<package format="3">
  <name>ros_rl</name>
  <version>0.1.0</version>
  <description>Attitude control for gyro and servo rigs, on ROS 2</description>
  <maintainer email="maintainers@ros-rl.invalid">ros_rl maintainers</maintainer>
  <license>UNLICENSED</license>

  <!-- The Python libraries come from pip, by setup.py: apt's are missing or too old. -->
  <exec_depend>rclpy</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>ros2launch</exec_depend>

  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
