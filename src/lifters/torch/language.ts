import { resized } from "../../tensor/resized.js";
import { range } from "../../tensor/shape.js";
import { sameBits, type Tensor } from "../../tensor/tensor.js";
import type { Language } from "../language.js";
import { call, indexAt, list } from "../python.js";
import { ELEMENTWISE } from "./elementwise.js";
import { LAYERS } from "./layers.js";
import { MOVEMENT } from "./movement.js";
import { REDUCTIONS } from "./reductions.js";

const repeatsAlong = (tensor: Tensor, axis: number): boolean =>
  tensor.shape[axis] > 0 && sameBits(tensor, resized(resized(tensor, tensor.shape.with(axis, 1)), tensor.shape));

const CHANNELS_LAST: Readonly<Record<number, string>> = { 4: "channels_last", 5: "channels_last_3d" };

export const torch: Language = {
  title: "PyTorch",
  module: "torch",
  imports: { torch: "import torch", F: "import torch.nn.functional as F" },
  // The wider unsigned types have next to no kernels.
  dtypes: ["float16", "bfloat16", "float32", "float64", "int8", "int16", "int32", "int64", "uint8", "bool"],
  rows: { ...ELEMENTWISE, ...MOVEMENT, ...REDUCTIONS, ...LAYERS },
  passers: {
    number: (x, [{ shape }]) => `${x}.${shape.length === 0 ? "item" : "tolist"}()`,
    offset: (x) => `torch.stack([torch.zeros_like(${x}), ${x}])[1]`,
    strided: (x) => `torch.stack([torch.zeros_like(${x}), ${x}], -1)[..., 1]`,
    transposed: (x, [{ shape }]) => shape.length > 1 && `${x}.mT.contiguous().mT`,
    channelsLast: (x, [{ shape }]) =>
      shape.length in CHANNELS_LAST && `${x}.contiguous(memory_format=torch.${CHANNELS_LAST[shape.length]})`,
    expanded(x, tensors) {
      const axis = range(tensors[0].shape.length).find(
        (at) => tensors.some(({ shape }) => shape[at] > 1) && tensors.every((tensor) => repeatsAlong(tensor, at)),
      );
      return axis !== undefined && `${x}${indexAt(axis, ":1")}.clone().expand_as(${x})`;
    },
    shared: (other) => `${other}[...]`,
  },
  writes: {
    copy: (target, value) => `${target}.copy_(${value})`,
    assignment: (target, value) => `${target}[...] = ${value}`,
  },
  graphBreak: "torch._dynamo.graph_break()",
  item: (vector, at) => `${vector}[${at}].item()`,
  dtype: (dtype) => `torch.${dtype}`,
  tensor: (data, dtype) => call("torch.tensor", data, `dtype=torch.${dtype}`),
  cast: (value, dtype) => `${value}.to(torch.${dtype})`,
  copy: (value) => `${value}.clone()`,
  permuted: (value, order) => `${value}.permute(${list(order)})`,
  concatenated: (values, axis) => call("torch.cat", list(values), axis),
  flipped: (value, axes) => call(`${value}.flip`, ...axes),
};
