<?xml version="1.0"?>
<!-- The gimbal preset, with x forward, y left and z up. Axes, order and limits are the preset's.
     Lengths and masses are roughly an SG90 bracket's, and control does not use them.
     ROS reads this file as a YAML value, so never put a space after a colon in it. -->
<robot name="gimbal">
  <material name="servo"><color rgba="0.15 0.35 0.8 1"/></material>
  <material name="frame"><color rgba="0.6 0.6 0.6 1"/></material>
  <material name="nose"><color rgba="0.85 0.2 0.15 1"/></material>

  <link name="base_link">
    <visual>
      <origin xyz="0 0 0.002"/>
      <geometry><box size="0.08 0.08 0.004"/></geometry>
      <material name="frame"/>
    </visual>
    <visual>
      <origin xyz="-0.005 0 0.017"/>
      <geometry><box size="0.023 0.012 0.026"/></geometry>
      <material name="servo"/>
    </visual>
  </link>

  <joint name="yaw" type="revolute">
    <parent link="base_link"/>
    <child link="yaw_link"/>
    <origin xyz="0 0 0.03"/>
    <axis xyz="0 0 1"/>
    <limit lower="-1.3963" upper="1.3963" effort="0.18" velocity="7.505"/>
  </joint>

  <link name="yaw_link">
    <inertial>
      <origin xyz="0 0 0.015"/>
      <mass value="0.015"/>
      <inertia ixx="2e-6" iyy="2e-6" izz="1e-6" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.016"/>
      <geometry><box size="0.012 0.026 0.032"/></geometry>
      <material name="servo"/>
    </visual>
  </link>

  <joint name="pitch" type="revolute">
    <parent link="yaw_link"/>
    <child link="pitch_link"/>
    <origin xyz="0 0 0.026"/>
    <axis xyz="0 1 0"/>
    <limit lower="-1.3963" upper="1.3963" effort="0.18" velocity="7.505"/>
  </joint>

  <link name="pitch_link">
    <inertial>
      <origin xyz="0 0 0.018"/>
      <mass value="0.015"/>
      <inertia ixx="1e-6" iyy="2e-6" izz="2e-6" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.019"/>
      <geometry><box size="0.026 0.012 0.026"/></geometry>
      <material name="servo"/>
    </visual>
  </link>

  <joint name="roll" type="revolute">
    <parent link="pitch_link"/>
    <child link="platform"/>
    <origin xyz="0 0 0.026"/>
    <axis xyz="1 0 0"/>
    <limit lower="-1.3963" upper="1.3963" effort="0.18" velocity="7.505"/>
  </joint>

  <link name="platform">
    <inertial>
      <origin xyz="0 0 0.012"/>
      <mass value="0.015"/>
      <inertia ixx="2e-6" iyy="4.5e-6" izz="6.4e-6" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.012"/>
      <geometry><box size="0.06 0.04 0.003"/></geometry>
      <material name="frame"/>
    </visual>
    <visual>
      <origin xyz="0.026 0 0.015"/>
      <geometry><box size="0.008 0.008 0.003"/></geometry>
      <material name="nose"/>
    </visual>
  </link>

  <!-- imu/data is in the platform's axes, however the sensor itself is mounted. -->
  <joint name="imu_mount" type="fixed">
    <parent link="platform"/>
    <child link="imu_link"/>
    <origin xyz="0 0 0.015"/>
  </joint>

  <link name="imu_link"/>
</robot>
