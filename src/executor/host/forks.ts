// For a backend that is slow to load: this process only loads it, and forks of it do the jobs. A fork has none of Node's
// helper threads, so Node must run with FORKING_FLAGS.
import { readFileSync } from "node:fs";
import { constants } from "node:os";
import koffi from "koffi";
import { requests, send } from "./channel.js";

const libc = koffi.load(null);
const fork = libc.func("int fork()") as () => number;
const waitpid = libc.func("int waitpid(int, _Out_ int *, int)") as (pid: number, status: number[], how: 0) => number;
const exit = libc.func("void _exit(int)") as (code: number) => void;
const getpid = libc.func("int getpid()") as () => number;
const mallopt = libc.func("int mallopt(int, int)") as (parameter: number, value: number) => number;
const madvise = libc.func("int madvise(size_t, size_t, int)") as (at: bigint, length: bigint, advice: number) => number;
const defaultLoop = libc.func("void *uv_default_loop()") as () => unknown;
const renewLoop = libc.func("int uv_loop_fork(void *)") as (loop: unknown) => number;

const [M_PERTURB, MADV_DOFORK] = [-6, 11];

/** All addresses up to the stack, less the kernel's own pages, at which madvise would give up. */
function ownAddresses(): [start: bigint, length: bigint][] {
  const fences = readFileSync("/proc/self/maps", "latin1").matchAll(/^(\w+)-(\w+) .* (?:\[v|\[stack|anon_inode:)/gm);
  let start = 0n;
  return [...fences].map(([, from, to]) => {
    const gap: [bigint, bigint] = [start, BigInt(`0x${from}`) - start];
    start = BigInt(`0x${to}`);
    return gap;
  });
}

/** V8 marks each page of its heap to be left out of forks. */
function forkWithHeap(): number {
  const gaps = ownAddresses();
  // With the nursery empty, V8 maps no new page before the fork.
  gc!({ type: "minor" });
  for (const [start, length] of gaps) madvise(start, length, MADV_DOFORK);
  const pid = fork();
  if (pid < 0) throw new Error(`fork failed with errno ${koffi.errno()}`);
  return pid;
}

function endOf(pid: number): { signal: string | null; code: number } {
  const status = [0];
  while (waitpid(pid, status, 0) < 0 && koffi.errno() === constants.errno.EINTR);
  const signal = Object.entries(constants.signals).find(([, number]) => number === (status[0] & 0x7f));
  return { signal: signal?.[0] ?? null, code: status[0] >> 8 };
}

export async function serveInForks(serve: () => Promise<void>): Promise<void> {
  for (const { header } of requests()) {
    const { fork: wanted } = header as { fork?: { fill: number } };
    // Any other request was meant for a fork that has died.
    if (!wanted) continue;
    const pid = forkWithHeap();
    if (pid === 0) {
      renewLoop(defaultLoop());
      mallopt(M_PERTURB, wanted.fill);
      send({ forked: getpid() });
      await serve().catch(console.error);
      // Node's own exit would wait for the threads that aren't there.
      exit(1);
    }
    send({ died: endOf(pid) });
  }
}
