"""PyTorch's index_reduce segfaults on float16 products of one column, such as a probability for each edge of a graph.

It passes with two columns.

pip install torch==2.14.1
"""

import torch

torch.manual_seed(0)
nodes, targets, edges = torch.ones(16, 1), torch.randint(16, (100,)), torch.rand(100, 1)
expected = nodes.index_reduce(0, targets, edges, "prod")
print("BUG if this crashes", flush=True)
actual = nodes.half().index_reduce(0, targets, edges.half(), "prod")
torch.testing.assert_close(actual.float(), expected, rtol=0.01, atol=0.01)
