import { isFrame } from "./stack.js";

/** How C++, LLVM and Python announce the end. */
export const ANNOUNCEMENT = /what\(\)|Assertion|Check failed|LLVM ERROR|UNREACHABLE|FATAL|^\w*Error\b/;
const STACK_HEADING = /^(Fatal Python error|Stack \(most recent|Current thread|Extension modules|-+ \w+ stack trace)/;
/** Which of glibc's checks notices the damage is a matter of luck. */
const HEAP_DAMAGE = /^(\w*(free|alloc|munmap)\w*\(\)|corrupted|double free)/;

/** The line of a dead process's log that best says why. One that chose to end has mostly just said so. */
export function lastWordsIn(log: string, choseToEnd: boolean): string {
  const lines = log.split("\n").map((line) => line.trim());
  const announced = lines.findLast((line) => ANNOUNCEMENT.test(line) && !isFrame(line));
  const heading = lines.findIndex((line) => STACK_HEADING.test(line) || isFrame(line));
  const last = choseToEnd ? lines.slice(0, heading < 0 ? undefined : heading).findLast(Boolean) : undefined;
  return (announced ?? (last && HEAP_DAMAGE.test(last) ? "corrupted heap" : last) ?? "").slice(0, 500);
}
