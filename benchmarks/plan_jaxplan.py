"""JaxPlan's returns on a competition instance, as a line of JSON. `plan_rivals` runs this in JaxPlan's environment.

It replans in each step, with the settings that its package has for Wildfire, its one domain with discrete actions.
It plays in pyRDDLGym's simulator. An illegal action counts as doing nothing.
"""

import argparse
import json
from importlib.resources import files

from pyRDDLGym import RDDLEnv

from benchmarks.plan_gym import allows, strict_environment


def main() -> None:
    from pyRDDLGym_jax.core import planner as jaxplan  # type: ignore[import-not-found]

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("domain")
    parser.add_argument("instance", type=int)
    parser.add_argument("--seconds", type=float, required=True, help="for a step")
    parser.add_argument("--rounds", type=int, required=True)
    parser.add_argument("--seed", type=int, default=0)
    shipped = files("pyRDDLGym_jax.examples.configs") / "Wildfire_MDP_ippc2014_replan.cfg"
    parser.add_argument("--config", default=str(shipped))
    options = parser.parse_args()
    environment = RDDLEnv(strict_environment(options.domain, options.instance).model, None, vectorized=True)
    building, _, training = jaxplan.load_config(options.config)
    if isinstance(weights := training["policy_hyperparams"], dict):  # by Wildfire's names of actions
        training["policy_hyperparams"] = max(weights.values())
    training |= {"train_seconds": options.seconds, "epochs": 10**9, "print_progress": False}
    agent = jaxplan.JaxOnlineController(jaxplan.JaxBackpropPlanner(environment.model, **building), **training)
    agent.sample_action(environment.reset()[0])  # compiles, off the clock
    returns, illegal = [], 0
    for number in range(options.rounds):
        agent.reset()
        state, total = environment.reset(seed=options.seed + number)[0], 0.0
        while not environment.done:
            action = agent.sample_action(state)
            if not allows(environment.sampler, action):
                action, illegal = {}, illegal + 1
            weight = environment.discount**environment.timestep
            state, reward, *_ = environment.step(action)
            total += weight * float(reward)
        returns.append(total)
    print(json.dumps({"returns": returns, "illegal": illegal}))


if __name__ == "__main__":
    main()
