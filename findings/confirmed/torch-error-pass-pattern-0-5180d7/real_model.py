"""torch.compile takes keys that are permuted in another way for transposed ones when it fuses an attention.

It passes with options={"pattern_matcher": False}.

pip install torch==2.14.1
"""

import sys

import torch


def attention(q, k, v):
    return (q @ k.permute(0, 2, 3, 1) * 0.125).softmax(-1) @ v  # k is batch, token, head, feature


torch.manual_seed(0)
inputs = [torch.randn(1, 16, 16, 64) for _ in range(3)]
expected, actual = attention(*inputs), torch.compile(attention)(*inputs)
wrong = ~torch.isclose(actual, expected, rtol=1e-4, atol=1e-4)
if wrong.any():
    sys.exit(f"BUG: {wrong.sum()} of {wrong.numel()} values differ from eager mode's")
