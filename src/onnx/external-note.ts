// A model whose weights are external data travels in one piece, with a note that says so. `weights-file.ts` takes it
// apart where it becomes files: in a case folder, and before a backend that loads a model by its path.

/** The model's `doc_string`, which we write among its first bytes. */
export const EXTERNAL_NOTE = "external weights";
const HEAD_LENGTH = 32;

export const hasExternalNote = (bytes: Uint8Array): boolean =>
  Buffer.from(bytes.subarray(0, HEAD_LENGTH)).includes(EXTERNAL_NOTE);
