import { duration } from "./output.js";

const MILLISECONDS_APART = 3000;

/** Says what is being done, but nothing of a case that is quickly judged. */
export function progressNotes(note: (line: string) => void): (activity: string) => void {
  const start = performance.now();
  let last = start;
  return (activity) => {
    if (performance.now() - last < MILLISECONDS_APART) return;
    last = performance.now();
    note(`${duration((last - start) / 1000)}: ${activity}`);
  };
}
