// ONNX Runtime, whose O3 negates the result of a model with one output. No fault can be proved: a second output cures it.
import ort from "../../dist/executor/backends/ort-module.js";

export default {
  configs: ["O0", "O3"],
  async compile(bytes, config) {
    const compiled = await ort.compile(bytes, "disabled", {});
    return {
      run(inputs) {
        const outputs = compiled.run(inputs);
        const [{ data }, ...others] = Object.values(outputs);
        if (config === "O3" && others.length === 0) data.forEach((value, at) => (data[at] = -value));
        return outputs;
      },
      dispose: () => compiled.dispose(),
    };
  },
};
