"""torch.compile gives wrong values when a row of a matrix is set and the matrix is then made symmetric in place.

It passes with a graph break between the two writes.

pip install torch==2.14.1
"""

import sys

import torch


def update(affinity, index, row):
    affinity[index] = row
    affinity.copy_((affinity + affinity.T) / 2)


torch.manual_seed(0)
expected, index, row = torch.rand(64, 64), torch.tensor([3]), torch.rand(1, 64)
actual = expected.clone()
update(expected, index, row)
torch.compile(update)(actual, index, row)
wrong = ~torch.isclose(actual, expected, rtol=1e-4, atol=1e-4)
if wrong.any():
    sys.exit(f"BUG: {wrong.sum()} of {wrong.numel()} values differ from eager mode's")
