// The table of a library's sections. It is read at every start, where no tool may be needed.
import { closeSync, openSync, readSync } from "node:fs";

export interface Section {
  readonly address: number;
  /** In the file. */
  readonly offset: number;
  readonly size: number;
}

export interface Library {
  readonly path: string;
  readonly isX86: boolean;
  readonly sections: ReadonlyMap<string, Section>;
}

const [HEADER_BYTES, X86_64] = [64, 62];

export function bytesIn(path: string, { offset, size }: Omit<Section, "address">): Buffer {
  const [file, bytes] = [openSync(path, "r"), Buffer.alloc(size)];
  try {
    readSync(file, bytes, 0, size, offset);
    return bytes;
  } finally {
    closeSync(file);
  }
}

/** It has no sections unless it is a little-endian ELF file of 64 bits. */
export function libraryAt(path: string): Library {
  const header = bytesIn(path, { offset: 0, size: HEADER_BYTES });
  const count = header.toString("latin1", 0, 6) === "\x7fELF\x02\x01" ? header.readUInt16LE(60) : 0;
  const table = bytesIn(path, { offset: count && Number(header.readBigUInt64LE(40)), size: count * HEADER_BYTES });
  const rows = Array.from({ length: count }, (_, at) => {
    const field = (offset: number): number => Number(table.readBigUInt64LE(at * HEADER_BYTES + offset));
    return { name: table.readUInt32LE(at * HEADER_BYTES), address: field(16), offset: field(24), size: field(32) };
  });
  const names = count > 0 ? bytesIn(path, rows[header.readUInt16LE(62)]).toString("latin1") : "";
  const sections = new Map(rows.map(({ name, ...section }) => [names.slice(name, names.indexOf("\0", name)), section]));
  return { path, isX86: header.readUInt16LE(18) === X86_64, sections };
}
