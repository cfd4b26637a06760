import type { Viz } from "@viz-js/viz";
import { type Graph, readsOf } from "../../graph/graph.js";
import { attributeText, nameText, portText, valuesText } from "../../graph/text.js";
import { typeText } from "../../tensor/tensor.js";
import { Markup, markup } from "./markup.js";
import type { Moment } from "./overview.js";

const MOST_DRAWN_NODES = 60;

/** Graphviz reads backslashes and entities in a label. */
const label = (...lines: string[]): string =>
  lines
    .map((line) =>
      (line.length > 44 ? `${line.slice(0, 43)}…` : line).replaceAll("\\", "\\\\").replaceAll("&", "&amp;"),
    )
    .join("\\n");

/** `guilty` is a result of the node to mark. */
export function graphDrawing(viz: Viz, graph: Graph, guilty?: string): Markup {
  if (graph.nodes.length > MOST_DRAWN_NODES) return markup`<p>${graph.nodes.length} nodes are too many to draw.</p>`;
  const sources = new Map<string, string>();
  const nodes: { name: string; attributes: Record<string, string> }[] = [];
  const edges: { tail: string; head: string }[] = [];
  const add = (attributes: Record<string, string>, reads: readonly string[], defines: readonly string[]): void => {
    const name = `n${nodes.length}`;
    nodes.push({ name, attributes });
    for (const read of reads) if (sources.has(read)) edges.push({ tail: sources.get(read)!, head: name });
    for (const value of defines) sources.set(value, name);
  };
  const port = { shape: "plain", style: "solid" };
  for (const input of graph.inputs) add({ ...port, label: label(portText(input)) }, [], [input.name]);
  for (const [name, tensor] of graph.constants)
    add(
      { ...port, fontcolor: "#667085", label: label(`${nameText(name)}: ${typeText(tensor)}`, valuesText(tensor, 6)) },
      [],
      [name],
    );
  for (const node of graph.nodes) {
    const attrs = Object.entries(node.attrs).map(([name, value]) => `${nameText(name)}=${attributeText(value)}`);
    const mark: Record<string, string> =
      guilty !== undefined && node.outputs.includes(guilty)
        ? { fillcolor: "#fee4e2", color: "#b42318", penwidth: "2", class: "guilty" }
        : {};
    add({ label: label(nameText(node.op), ...attrs), ...mark }, readsOf(node), node.outputs);
  }
  for (const output of graph.outputs) add({ ...port, label: label(portText(output)) }, [output.name], []);
  const svg = viz.renderString(
    {
      graphAttributes: { bgcolor: "transparent", ranksep: 0.3 },
      nodeAttributes: {
        shape: "box",
        style: "rounded,filled",
        fillcolor: "#f2f4f7",
        color: "#98a2b3",
        fontname: "Helvetica",
        fontsize: 11,
        height: 0.3,
      },
      edgeAttributes: { color: "#98a2b3", arrowsize: 0.7 },
      nodes,
      edges,
    },
    { format: "svg" },
  );
  return new Markup(svg.slice(svg.indexOf("<svg")).replace(/ xmlns(:\w+)?="[^"]*"| id="[^"]*"/g, ""));
}

/** One line a campaign. */
export function chart(
  title: string,
  histories: readonly (readonly Moment[])[],
  key: Exclude<keyof Moment, "seconds">,
): Markup {
  const moments = histories.flat();
  const [end, top] = [
    Math.max(1, ...moments.map(({ seconds }) => seconds)),
    Math.max(1, ...moments.map((moment) => moment[key])),
  ];
  const point = (moment: Moment): string =>
    `${(30 + (220 * moment.seconds) / end).toFixed(1)},${(85 - (75 * moment[key]) / top).toFixed(1)}`;
  const lines = histories.map((history) => markup`<polyline points="30,85 ${history.map(point).join(" ")}"/>`);
  return markup`<figure><figcaption>${title}</figcaption><svg class="chart" viewBox="0 0 260 102" role="img" aria-label="${title}: ${top} after ${Math.round(end)} seconds">
<path d="M30 10V85H250"/>${lines}<text x="26" y="14">${top}</text><text x="26" y="88">0</text><text x="250" y="98">${Math.round(end)} s</text></svg></figure>`;
}
