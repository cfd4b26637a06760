// The field numbers are those of onnx.proto, whose schema takes longer to load than a backend does.
import { BinaryWriter, WireType } from "@bufbuild/protobuf/wire";
import { isWeight } from "../graph/form.js";
import { hasExternalNote } from "./external-note.js";
import { fieldsOf, intsOf, withEach } from "./fields.js";

const ALIGNMENT = 64;
const EXTERNAL = 1;

/** Applies `change` to the initializers of a graph, and then to those of its subgraphs. */
function withInitializers(graph: Uint8Array, change: (tensor: Uint8Array) => Uint8Array): Uint8Array {
  const inAttribute = (attribute: Uint8Array): Uint8Array =>
    withEach(attribute, 6, (subgraph) => withInitializers(subgraph, change));
  return withEach(withEach(graph, 5, change), 1, (node) => withEach(node, 5, inAttribute));
}

/** The model's file under `name`, and its weights' file if it has one. */
export function modelFiles(name: string, bytes: Uint8Array): Map<string, Uint8Array> {
  if (!hasExternalNote(bytes)) return new Map([[name, bytes]]);
  const [location, chunks] = [`${name}.data`, [] as Uint8Array[]];
  let offset = 0;
  function movedOut(tensor: Uint8Array): Uint8Array {
    const [data] = fieldsOf(tensor, 9);
    if (!data?.length || !isWeight(intsOf(tensor, 1))) return tensor;
    const out = new BinaryWriter().raw(withEach(tensor, 9, () => undefined));
    for (const [key, value] of Object.entries({ location, offset, length: data.length })) {
      out.tag(13, WireType.LengthDelimited).fork();
      out.tag(1, WireType.LengthDelimited).string(key).tag(2, WireType.LengthDelimited).string(String(value)).join();
    }
    // A runtime that maps the file reads the elements in place.
    const padding = new Uint8Array(-data.length & (ALIGNMENT - 1));
    chunks.push(data, padding);
    offset += data.length + padding.length;
    return out.tag(14, WireType.Varint).int32(EXTERNAL).finish();
  }
  const model = withEach(bytes, 7, (graph) => withInitializers(graph, movedOut));
  return new Map([
    [name, model],
    [location, Buffer.concat(chunks)],
  ]);
}
