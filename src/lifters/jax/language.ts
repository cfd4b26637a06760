import { COMMON_DTYPES, isFloat } from "../../tensor/dtype.js";
import type { Language } from "../language.js";
import { call, list } from "../python.js";
import { ARITHMETIC } from "./arithmetic.js";
import { MOVEMENT } from "./movement.js";

export const jax: Language = {
  title: "JAX",
  module: "jnp",
  imports: { jax: "import jax", jnp: "import jax.numpy as jnp", lax: "from jax import lax" },
  settings: ['jax.config.update("jax_platforms", "cpu")', 'jax.config.update("jax_enable_x64", True)'],
  dtypes: [...COMMON_DTYPES, "bfloat16"],
  rows: { ...ARITHMETIC, ...MOVEMENT },
  passers: {
    // `jit` traces a number, so an integer could be no size.
    number: (x, [{ dtype }]) => isFloat(dtype) && `${x}.item()`,
    shared: (other) => other,
    donated: (x) => x,
  },
  dtype: (dtype) => `jnp.${dtype}`,
  tensor: (data, dtype) => call("jnp.array", data, `jnp.${dtype}`),
  cast: (value, dtype) => `${value}.astype(jnp.${dtype})`,
  copy: (value) => `${value}.copy()`,
  permuted: (value, order) => `${value}.transpose(${list(order)})`,
  concatenated: (values, axis) => call("jnp.concatenate", list(values), axis),
  flipped: (value, axes) => call("jnp.flip", value, list(axes)),
};
