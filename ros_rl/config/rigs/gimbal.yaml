# Three hobby servos under an IMU platform, from the base outwards.
version: 1
name: gimbal
plant: servo_chain
servos:
  - {axis: yaw, channel: 0}
  - {axis: pitch, channel: 1}
  - {axis: roll, channel: 2}
