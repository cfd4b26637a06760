"""torch.compile saves the new state in place of the old one when a step copies its state and then updates it.

It passes without Inductor's pass remove_noop_ops.

pip install torch==2.14.1
"""

import sys

import torch


def step(state, previous, velocity):
    old = state.clone()
    state.add_(velocity)
    previous.copy_(old)


torch.manual_seed(0)
state, velocity = torch.randn(64, 32), torch.randn(64, 32)
expected, actual = torch.zeros(64, 32), torch.zeros(64, 32)
step(state.clone(), expected, velocity)
torch.compile(step)(state.clone(), actual, velocity)
wrong = ~torch.isclose(actual, expected, rtol=1e-4, atol=1e-4)
if wrong.any():
    sys.exit(f"BUG: {wrong.sum()} of {wrong.numel()} values differ from eager mode's")
