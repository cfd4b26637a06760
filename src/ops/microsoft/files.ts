import * as activation from "./activation.js";
import * as attention from "./attention.js";
import * as blockwise from "./blockwise.js";
import * as decoder from "./decoder.js";
import * as integerProducts from "./integer-products.js";
import * as linear from "./linear.js";
import * as normalization from "./normalization.js";
import * as qlinear from "./qlinear.js";

/** Their bodies demand what ONNX Runtime's documentation and kernels both take. Any other node has no envelope. */
export const MICROSOFT_FILES = [
  activation,
  attention,
  blockwise,
  decoder,
  integerProducts,
  linear,
  normalization,
  qlinear,
];
