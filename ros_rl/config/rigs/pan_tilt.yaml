# Two hobby servos that point the platform's x axis. Roll about that axis is not controlled.
version: 1
name: pan_tilt
plant: servo_chain
servos:
  - {axis: yaw, channel: 0}
  - {axis: pitch, channel: 1}
