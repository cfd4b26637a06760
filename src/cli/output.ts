import { fstatSync, writeFileSync } from "node:fs";

/** Text from a model or a backend must not be able to drive the terminal. */
const printable = (text: string): string => text.replace(/[^\P{Cc}\n]/gu, " ");

export const oneLine = (text: string): string =>
  printable(text)
    .replace(/\s*\n\s*/g, " ")
    .trim();

/** On a terminal, which would break a line inside a word, it is broken between words. */
export function wrapped(line: string, columns = process.stdout.isTTY ? process.stdout.columns : 0): string {
  const [first, ...words] = line.split(/(?<=\S) /);
  const [lines, indent] = [[first], /^ */.exec(line)![0] || "  "];
  for (const word of words) {
    if (columns && lines.at(-1)!.length + 1 + word.length > columns) lines.push(indent + word);
    else lines[lines.length - 1] += ` ${word}`;
  }
  return lines.join("\n");
}

/** Node's stream takes a short write to a file for a whole one, so a disk that fills up would go unnoticed. */
export function write(text: string): void {
  if (!fstatSync(1).isFile()) return void process.stdout.write(text);
  try {
    writeFileSync(1, text);
  } catch (error) {
    process.stdout.emit("error", error);
  }
}

export const print = (text: string): void => write(`${printable(text)}\n`);
export const printJson = (value: unknown): void => write(`${JSON.stringify(value)}\n`);
/** Progress and complaints go to standard error. */
export const note = (text: string): void => void process.stderr.write(`${printable(text)}\n`);
export const complain = (text: string): void => note(`equifuzz: ${oneLine(text)}`);

export const percent = (share: number): string => `${(100 * share).toFixed(1)}%`;
export const counted = (count: number, noun: string): string =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export function duration(seconds: number): string {
  const whole = Math.max(0, Math.round(seconds));
  if (whole < 60) return `${whole}s`;
  return whole < 3600
    ? `${Math.floor(whole / 60)}m ${whole % 60}s`
    : `${Math.floor(whole / 3600)}h ${Math.floor(whole / 60) % 60}m`;
}

/** The first Ctrl-C asks for a clean stop, and the second ends the process. */
export function stopSignal(): AbortSignal {
  const controller = new AbortController();
  for (const name of ["SIGINT", "SIGTERM"]) {
    let asked = 0;
    process.on(name, () => {
      // npm passes the terminal's signal on, so one Ctrl-C may arrive twice.
      if (asked && Date.now() - asked > 500) process.exit(130);
      asked ||= Date.now();
      controller.abort();
    });
  }
  return controller.signal;
}
