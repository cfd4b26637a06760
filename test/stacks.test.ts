import { expect, test } from "vitest";
import { lastWordsIn } from "../src/executor/host/last-words.js";
import { framesIn } from "../src/executor/host/stack.js";

test.each([
  [
    "Python's",
    '  File "/a/b/ops.py", line 7, in lower\n    raise X\n  File "x/function.pxi", line 1, in call\n  File "/p/op.cc", line 2, in tvm::Expr ns::pow<int>(tvm::Expr)\n  File "/a/equifuzz_host/plugin.py", line 9 in call',
    ["ops.py:lower", "ns::pow"],
  ],
  [
    "LLVM's",
    " #0 0x7f1 llvm::sys::PrintStackTrace(int) S.cpp:0:0\n #1 0x7f2 (/lib/libc.so.6+0x3)\n #2 0x7f3 abort ./abort.c:81:7\n #3 0x7f4 (anonymous namespace)::View::size(llvm::Vector<long, 6u>) D.cpp:0:0",
    ["View::size"],
  ],
  [
    "Node's",
    " 1: 0xd3a3c0  [node]\n 2: 0xf5 v8::internal::Call(int) [node]\n1: fuse (file:///b.mjs:1:25)\n2: run (node:internal/vm:2:1)",
    ["fuse"],
  ],
])("%s stack gives its own functions", (_, stack, frames) => expect(framesIn(stack)).toEqual(frames));

test("a process's last words are those before its stack, unless it was struck down", () => {
  const log = 'loading\npads overlap\nFatal Python error: Aborted\n\n  File "a.py", line 1 in f\n';
  expect([lastWordsIn(log, true), lastWordsIn(log, false), lastWordsIn("free(): invalid pointer\n", true)]).toEqual([
    "pads overlap",
    "",
    "corrupted heap",
  ]);
});
