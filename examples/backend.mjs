import ort from "onnxruntime-node";

const LEVELS = { O0: "disabled", O1: "basic" };

export default {
  name: "mine",
  version: "1.0",
  configs: ["O0", "O1"], // least optimized first
  async compile(modelBytes, config) {
    const session = await ort.InferenceSession.create(modelBytes, { graphOptimizationLevel: LEVELS[config] }).catch(
      (error) => {
        if (/find an implementation|support/.test(error.message)) error.code = "UNSUPPORTED";
        throw error;
      },
    );
    const each = (tensors, convert) =>
      Object.fromEntries(Object.entries(tensors).map(([name, x]) => [name, convert(x)]));
    return {
      async run(inputs) {
        const outputs = await session.run(each(inputs, (x) => new ort.Tensor(x.dtype, x.data, x.shape)));
        return each(outputs, (y) => ({ dtype: y.type, shape: y.dims, data: y.data }));
      },
      dispose: () => session.release(),
    };
  },
};
