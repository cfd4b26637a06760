import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { lstatSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { describe, expect, test } from "vitest";
import { lockFolder } from "../src/campaign/lock.js";
import { readConfig } from "../src/cli/config.js";
import { PARTIAL, readText, writeAtomically } from "../src/onnx/files.js";
import { launch, scratch } from "./support/cli.js";
import { file } from "./support/protos.js";

const importOf = (name: string, path: string) => `import { ${name} } from ${JSON.stringify(resolve("dist", path))};`;

describe("a campaign's folder", () => {
  test("is refused while its owner lives, however busy, and is free as soon as that one is killed", async () => {
    const out = scratch();
    const script = `${importOf("lockFolder", "campaign/lock.js")} import { writeSync } from "node:fs";
      await lockFolder(process.argv[1]); writeSync(1, "held"); Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 60000);`;
    const owner = launch(process.execPath, ["--input-type=module", "-e", script, out]);
    await once(owner.stdout!, "data");
    mkdirSync(join(out, `${PARTIAL}finding`));
    await expect(lockFolder(out)).rejects.toThrow(`${out}: another campaign is using this folder`);
    expect(readdirSync(out)).toContain(`${PARTIAL}finding`);
    owner.kill("SIGKILL");
    await owner.done;
    (await lockFolder(out))();
    expect(readdirSync(out)).toEqual([]);
  });

  test("is not held by the lock file of release 2", async () => {
    const out = scratch();
    writeFileSync(join(out, ".lock"), JSON.stringify({ pid: 1, host: "elsewhere", birth: "7" }));
    const unlock = await lockFolder(out);
    await expect(lockFolder(out)).rejects.toThrow("another campaign");
    unlock();
  });
});

describe("an output file", () => {
  test.each(["there", "missing"])("is written through a link whose target is %s", (state) => {
    const [target, link] = [join(scratch(), "page.html"), join(scratch(), "link.html")];
    if (state === "there") writeFileSync(target, "old");
    symlinkSync(target, link);
    writeAtomically(link, "new");
    expect([lstatSync(link).isSymbolicLink(), readFileSync(target, "utf8")]).toEqual([true, "new"]);
  });

  test("is written into a FIFO", async () => {
    const fifo = join(scratch(), "fifo");
    execFileSync("mkfifo", [fifo]);
    const reader = launch("timeout", [20, "cat", fifo]);
    writeAtomically(fifo, "new");
    expect([(await reader.done).stdout, lstatSync(fifo).isFIFO()]).toEqual(["new", true]);
  });

  test("stays as it was when the new one doesn't fit", async () => {
    const path = file("state.json", "old");
    const script = `${importOf("writeAtomically", "onnx/files.js")} writeAtomically(process.argv[1], "x".repeat(1e5));`;
    const limited = ["-c", 'ulimit -f 4; exec "$@"', "sh", process.execPath, "--input-type=module", "-e", script, path];
    expect((await launch("sh", limited).done).stderr).toContain(`${path}: file too large`);
    expect([readFileSync(path, "utf8"), readdirSync(join(path, ".."))]).toEqual(["old", ["state.json"]]);
  });
});

describe("a text file", () => {
  const text = '{\r\n  // größer\r\n  "seed": "é",\r\n}\r\n';

  test.each([
    ["UTF-8", Buffer.from(text)],
    ["UTF-8 with a byte order mark", Buffer.from(`\ufeff${text}`)],
    ["UTF-16LE", Buffer.from(`\ufeff${text}`, "utf16le")],
    ["UTF-16BE", Buffer.from(`\ufeff${text}`, "utf16le").swap16()],
  ])("is read from %s", (_, bytes) => {
    expect(readText(file("c.json", bytes))).toBe(text);
    expect(readConfig(file("c.json", bytes))).toEqual({ seed: "é" });
  });

  test.each([
    [Buffer.from(text, "utf16le"), "not text in UTF-8"],
    ['{\r  "cases": 5,\r  nightly\r}', /line 3 /],
    ['{\n  "cases": 5', /line 2 .* at its end/],
  ])("that can't be read gets the cause: %#", (content, cause) =>
    expect(() => readConfig(file("c.json", content))).toThrow(cause),
  );
});
