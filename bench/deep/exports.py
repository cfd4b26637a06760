"""Exports a pretrained model from PyTorch, whole and with a small input of a fixed shape.

Usage: exports.py NAME FILE. It needs torch, transformers, onnx and onnxscript.
"""

import sys

import torch
from transformers import AutoModel

#: Whisper's encoder takes twice as many frames as it has positions.
POSITIONS = 32


def whisper_encoder():
    encoder = AutoModel.from_pretrained("openai/whisper-tiny").encoder
    encoder.config.max_source_positions = POSITIONS
    encoder.embed_positions = torch.nn.Embedding.from_pretrained(encoder.embed_positions.weight[:POSITIONS].clone())
    return encoder


MODELS = {
    "resnet": (lambda: AutoModel.from_pretrained("microsoft/resnet-18"), torch.zeros(1, 3, 64, 64)),
    "vit": (lambda: AutoModel.from_pretrained("facebook/dinov2-small"), torch.zeros(1, 3, 56, 56)),
    "gpt2": (
        lambda: AutoModel.from_pretrained("openai-community/gpt2", use_cache=False),
        torch.zeros(1, 8, dtype=torch.int64),
    ),
    "whisper": (whisper_encoder, torch.zeros(1, 80, 2 * POSITIONS)),
}


class LastState(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, x):
        return self.model(x).last_hidden_state


name, path = sys.argv[1:]
load, example = MODELS[name]
torch.onnx.export(LastState(load()).eval(), (example,), path, opset_version=18, external_data=False, verbose=False)
