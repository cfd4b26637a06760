// Would several cases in one module compile faster? Usage: batching.mjs [BACKEND]
import { withBackend } from "../dist/executor/backend.js";
import { supportOf } from "../dist/executor/support.js";
import { generateCase } from "../dist/generators/case.js";
import { renamed } from "../dist/graph/edit.js";
import { encodeModel } from "../dist/onnx/encode.js";

function merged(recipes) {
  const graphs = recipes.map(({ graph }, at) => renamed(graph, (name) => `g${at}_${name}`));
  const all = (part) => graphs.flatMap((graph) => [...graph[part]]);
  const graph = {
    opset: graphs[0].opset,
    inputs: all("inputs"),
    outputs: all("outputs"),
    nodes: all("nodes"),
    constants: new Map(all("constants")),
  };
  return {
    graph,
    inputs: new Map(
      recipes.flatMap(({ inputs }, at) => [...inputs].map(([name, tensor]) => [`g${at}_${name}`, tensor])),
    ),
  };
}

await withBackend({ backend: process.argv[2] ?? "tvm" }, async (backend) => {
  const support = { ...(await supportOf(backend)), opsets: [16, 16] };
  const run = async ({ graph, inputs }) =>
    (await backend.run([{ model: encodeModel(graph), inputs, config: backend.configs[1], runs: 1 }]))[0].kind === "ran";
  const sound = [];
  let tried = 0;
  while (sound.length < 16) {
    const { recipe } = generateCase("batching", tried++, { nodes: 10, support });
    if (await run(recipe)) sound.push(recipe);
  }
  for (const size of [1, 4, 16]) {
    const start = performance.now();
    for (let first = 0; first < sound.length; first += size) await run(merged(sound.slice(first, first + size)));
    const spoiled = 1 - (sound.length / tried) ** size;
    console.log(
      `${size} to a module: ${((performance.now() - start) / sound.length).toFixed(0)} ms a graph; ${(100 * spoiled).toFixed(0)}% of modules would hold one that fails to compile`,
    );
  }
});
