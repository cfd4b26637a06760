import { indexArray } from "./arrays.js";
import { TYPES } from "./dtype.js";
import { checkedSize, sameShape, type Shape, stridesOf } from "./shape.js";
import type { Tensor } from "./tensor.js";

/** Element i of the result is element `indices[i]` of `tensor`. */
export function gathered({ dtype, data }: Tensor, shape: Shape, indices: ArrayLike<number>): Tensor {
  const result = new TYPES[dtype].array(indices.length);
  for (let i = 0; data.length > 0 && i < indices.length; i++) result[i] = data[indices[i]];
  return { dtype, shape, data: result };
}

/** The tensor cut short, or repeated, along each axis. One that has no elements gives zeros. */
export function resized(tensor: Tensor, shape: Shape): Tensor {
  if (sameShape(tensor.shape, shape)) return tensor;
  const [from, to, indices] = [stridesOf(tensor.shape), stridesOf(shape), indexArray(checkedSize(shape))];
  for (let i = 0; i < indices.length; i++)
    for (let axis = 0; axis < shape.length; axis++)
      indices[i] += ((Math.floor(i / to[axis]) % shape[axis]) % (tensor.shape[axis] || 1)) * from[axis];
  return gathered(tensor, shape, indices);
}
