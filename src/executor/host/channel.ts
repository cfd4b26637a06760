// A JavaScript host's end of the wire.
import { readSync, writeSync } from "node:fs";
import { type Frame, FrameReader, FrameWriter } from "./frames.js";

const buffer = Buffer.allocUnsafeSlow(1 << 18);

/** `writer` holds the payload. */
export function send(header: object, writer = new FrameWriter()): void {
  const frame = writer.finish(header);
  for (let sent = 0; sent < frame.length;) sent += writeSync(4, frame, sent);
}

export function* requests(): Generator<Frame> {
  const reader = new FrameReader();
  for (let length = readSync(3, buffer); length > 0; length = readSync(3, buffer))
    yield* reader.push(Buffer.from(buffer.subarray(0, length)));
}
