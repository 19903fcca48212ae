# Two hobby servos that set the platform's tilt. Heading is not controlled.
version: 1
name: leveller
plant: servo_chain
servos:
  - {axis: pitch, channel: 0}
  - {axis: roll, channel: 1}
