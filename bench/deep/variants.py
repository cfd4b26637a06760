"""Writes the forms in which people deploy a float32 BERT model: 4-bit weights, fused operators and float16.

Usage: variants.py MODEL FOLDER. It needs onnxruntime, onnx and onnx_ir.
"""

import os
import sys

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnx
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from onnxruntime.transformers.float16 import convert_float_to_float16
from onnxruntime.transformers.optimizer import optimize_model

source, folder = sys.argv[1:]

quantizer = MatMulNBitsQuantizer(onnx.load(source), block_size=32, is_symmetric=True)
quantizer.process()
quantizer.model.save_model_to_file(f"{folder}/minilm-4-bit.onnx")

optimize_model(source, "bert", num_heads=12, hidden_size=384, opt_level=0).save_model_to_file(f"{folder}/minilm-fused.onnx")

onnx.save(convert_float_to_float16(onnx.load(source), keep_io_types=True), f"{folder}/minilm-float16.onnx")
