// The forms in which a model is saved. They are told by their content, as a file's name often lies.
import { fromJsonString, toBinary } from "@bufbuild/protobuf";
import { fromText } from "@bufbuild/protobuf/txtpb";
import { type ModelProto, ModelProtoSchema } from "onnx-buf";
import { nameText } from "../graph/text.js";
import { InputError, messageOf } from "../tensor/input-error.js";
import { LIMITS } from "../tensor/limits.js";
import { textOf } from "./files.js";

const REFUSED: readonly (readonly [head: RegExp, complaint: string])[] = [
  [/^.{4}ORTM/s, "it is in ONNX Runtime's own .ort format. Give the .onnx model that it was made from"],
  [/^.{4}TFL3/s, "it is a TensorFlow Lite model. Convert it to ONNX"],
  [/^GGUF/, "it is a GGUF model. Convert it to ONNX"],
  [/^PK\p{Cc}{2}/u, "it is a zip archive, as a PyTorch checkpoint is. Unpack it, or export it to ONNX"],
];

const SYNTAX_COMPLAINT =
  "it is in ONNX's textual syntax (.onnxtxt). " +
  `Convert it with: python -c "import onnx; onnx.save(onnx.load('FILE', 'onnxtxt'), 'model.onnx')"`;

/** By how they start, after any comments. */
const TEXT_FORMS: readonly (readonly [head: RegExp, name: string, parse: (text: string) => ModelProto])[] = [
  [/^\{/, "JSON form", (text) => fromJsonString(ModelProtoSchema, text)],
  [/^[a-z_]+\s*[:{]/, "text form (.textproto)", (text) => fromText(ModelProtoSchema, text)],
];

/** A model's protobuf bytes, from any form that we take. */
export function binaryOf(file: Uint8Array): Uint8Array {
  // The tag of ir_version, which every writer puts first.
  if (file[0] === 8) return file;
  const refused = REFUSED.find(([head]) => head.test(Buffer.from(file.subarray(0, 8)).toString("latin1")));
  if (refused) throw new InputError(refused[1]);
  const start = textOf(file.subarray(0, 1 << 14)).replace(/^(\s|#.*)+/, "");
  if (/^(<\s*\w+\s*:|\w+\s*\()/.test(start)) throw new InputError(SYNTAX_COMPLAINT);
  const form = TEXT_FORMS.find(([head]) => head.test(start));
  if (!form) return file;
  const [, name, parse] = form;
  if (file.length > LIMITS.textBytes) throw new InputError(`it is text past the limit of ${LIMITS.textBytes} bytes`);
  try {
    return toBinary(ModelProtoSchema, parse(textOf(file)));
  } catch (error) {
    throw new InputError(`it is not a model in ONNX's ${name}: ${nameText(messageOf(error).slice(0, 200))}`);
  }
}
