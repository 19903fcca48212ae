"""Stable-Baselines3's PPO, with its default settings, on each of the Gymnasium environments."""

import argparse
import time

import gymnasium
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor

import ros_rl.envs  # noqa: F401


def mean_return(agent: PPO) -> float:
    agent.get_env().seed(1000)
    return evaluate_policy(agent, agent.get_env(), n_eval_episodes=5)[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    steps = 2048 if parser.parse_args().quick else 20_480
    torch.set_num_threads(1)
    print(
        f"| environment | return, untrained | after {steps:,} steps | CPU |\n| --- | --- | --- | --- |"
    )
    for name in (name for name in gymnasium.registry if name.startswith("ros_rl/")):
        check_env(gymnasium.make(name))
        agent = PPO("MlpPolicy", Monitor(gymnasium.make(name)), seed=0)
        before, began = mean_return(agent), time.process_time()
        agent.learn(steps)
        spent = time.process_time() - began
        print(f"| {name} | {before:.0f} | {mean_return(agent):.0f} | {spent:.0f} s |", flush=True)


if __name__ == "__main__":
    main()
