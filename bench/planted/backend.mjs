// Unoptimized ONNX Runtime, with planted faults.
import ort from "../../dist/executor/backends/ort-module.js";
import { withFaults } from "./sabotage.mjs";

export default withFaults(ort);
