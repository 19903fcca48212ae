# A body on one axle, with a reaction wheel too weak to lift it in one go. Zero roll is hanging.
version: 1
name: pendulum
plant: pendulum
wheels:
  - {axis: roll, channel: 0, inertia_kg_m2: 4.0e-5, max_speed_rad_s: 335, max_torque_nm: 0.048}
body:
  inertia_kg_m2: [0.002, 0.002, 0.002]
  parameters: {damping_per_s: 0.15, gravity_nm: 0.12}
pid: {kp: 10, ki: 0, kd: 8, preview_s: 0.04, max_error_deg: 35}
planner:
  samples: 128
  elites: 12
  horizon: 20
  spread: 0.7
  weights: {rate: 0.003, move: 0, effort: 1.0e-5, momentum: 1.0e-4, energy: 5.0e-4}
