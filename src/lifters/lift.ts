// Prints a case's graph as a Python program. That text is what runs, and what a repro shows.
import { type Case, dataSetsOf, hasSubgraphs, type Node, storedBy } from "../graph/graph.js";
import { signatureOf } from "../graph/signature.js";
import { ASPECTS, type Spelling, spellingsOf } from "../graph/spelling.js";
import { nameText } from "../graph/text.js";
import { SETTLED_OPSET } from "../ops/old-opsets.js";
import { Call, NoResult } from "../ops/operator.js";
import { type Outline, outline, standIn } from "../oracles/outline.js";
import type { Envelope } from "../tensor/envelope.js";
import type { Tensor } from "../tensor/tensor.js";
import type { Language } from "./language.js";
import { constantLeaf, type Input, inputLeaf, type Leaf, tensorOfItems } from "./leaves.js";
import { isOwnMethod, Memory, writeTo } from "./memory.js";
import { PORTABLE } from "./portable.js";
import { type Program, programOf, type Statement } from "./program.js";
import { call, list } from "./python.js";
import { expect, type Row, Site, Unliftable, type Way, type Ways } from "./site.js";
import { itemsOf } from "./sizes.js";
import { Term } from "./term.js";

export type Lifting =
  | ({ readonly kind: "lifted" } & Program)
  | { readonly kind: "unsupported"; readonly message: string; readonly node?: string };

const isRefusal = (error: unknown): error is Error => error instanceof Unliftable || error instanceof NoResult;

function flat(ways: Ways): Way[] {
  if (!ways) return [];
  // A bare variable is the very tensor.
  if (typeof ways === "string") return [{ text: ways, isView: /^\w+$/.test(ways) }];
  return "text" in ways ? [ways] : ways.flatMap(flat);
}

const rowsFor = ({ rows }: Language, op: string): Row[] =>
  [rows, PORTABLE].flatMap((table) => (Object.hasOwn(table, op) ? [table[op]] : []));

export const liftsOperator = (language: Language, op: string): boolean =>
  rowsFor(language, op).length > 0 || op === "Shape" || op === "Size";

/** The language's own ways, and then the portable ones. */
function waysOf(site: Site): Way[] {
  let reason = "in this form";
  const unlessRefused = (row: Row): Way[] => {
    try {
      return flat(row(site));
    } catch (error) {
      if (!isRefusal(error)) throw error;
      reason = error.message;
      return [];
    }
  };
  const asItems: Row = (own) => {
    const items = itemsOf(own);
    return items && { text: tensorOfItems(own.language, items, own.y), items };
  };
  const ways = [asItems, ...rowsFor(site.language, site.node.op)].flatMap(unlessRefused);
  expect(ways.length > 0, reason);
  return ways;
}

class Lifter {
  readonly #outlines: readonly Outline[];
  readonly #spellings: ReadonlyMap<string, Spelling>;
  readonly #terms = new Map<string, Term>();
  /** The node that made a value, until a write reaches either that value or one of its operands. */
  readonly #sources = new Map<Term, Site>();
  readonly #memory: Memory;
  readonly #inputs: Input[] = [];
  readonly #constants: Leaf[] = [];
  /** Further arguments, which only take results. */
  readonly #buffers: Leaf[] = [];
  readonly #written: Term[] = [];
  readonly #statements: Statement[] = [];
  readonly #counts = { t: 0, y: 0 };
  /** By node: how many ways it has. */
  readonly ways: number[] = [];
  /** The one that is being lifted. */
  node?: Node;

  constructor(
    readonly language: Language,
    readonly subject: Case,
    /** The first letter of its constants. */
    readonly letter: string,
  ) {
    this.#outlines = dataSetsOf(subject).map((set) => outline(subject.model, set));
    this.#spellings = spellingsOf(subject.model);
    this.#memory = new Memory(subject.model, this.#terms);
  }

  program(): Program {
    const [{ language, subject }, { model }] = [this, this.subject];
    expect(model.opset >= SETTLED_OPSET, `an opset before ${SETTLED_OPSET}`);
    for (const [at, { name }] of model.inputs.entries()) {
      const tensors = dataSetsOf(subject).map((set) => set.get(name)!);
      const input = inputLeaf(
        language,
        `x${at}`,
        tensors,
        this.#typesOf(name),
        this.#inputs,
        this.#spellings.get(name),
      );
      this.#inputs.push(input);
      this.#terms.set(name, input.term);
    }
    for (const [name, tensor] of model.constants) this.#addConstant(name, tensor);
    for (const [position, node] of model.nodes.entries()) this.#add((this.node = node), position);
    return programOf(language, {
      constants: this.#constants,
      inputs: this.#inputs,
      buffers: this.#buffers,
      statements: this.#statements,
      written: this.#written,
      outputs: model.outputs.map(({ name }) => this.#terms.get(name)!),
    });
  }

  #addConstant(name: string, tensor: Tensor): void {
    const variable = `${this.letter}${this.#constants.length}`;
    this.#constants.push(constantLeaf(this.language, variable, tensor, this.#typesOf(name), this.#spellings.get(name)));
    this.#terms.set(name, this.#constants.at(-1)!.term);
  }

  #typesOf(name: string): Term["types"] {
    const types = this.#outlines.map(({ values }) => values.get(name)!);
    expect(
      types.every((type) => type && !type.container && type.shape.length === types[0].shape.length),
      "whose result is no tensor of a known rank",
    );
    return types;
  }

  #fresh(letter: "t" | "y" = "t"): string {
    return `${letter}${this.#counts[letter]++}`;
  }

  #assign(variables: readonly string[], text: string): void {
    this.#statements.push({ text: `${variables.join(", ")} = ${text}`, defines: variables });
  }

  #siteOf(node: Node): Site {
    const signature = signatureOf(node.op, this.subject.model.opset);
    expect(signature && liftsOperator(this.language, node.op) && !hasSubgraphs(node), "");
    const inputs = node.inputs.map((name) => this.#terms.get(name)!);
    const results = node.outputs.slice(0, node.outputs.findLastIndex(Boolean) + 1).map((name) => {
      expect(name, "with an omitted result");
      const result = new Term("", this.#typesOf(name), { storages: [] });
      expect(this.language.dtypes.includes(result.dtype), `with a result of ${result.dtype}`);
      return result;
    });
    const calls = this.#outlines.map(
      (_, at) => new Call(node, signature, inputs.map((term) => term && standIn(term.types[at], 0)) as Envelope[]),
    );
    const named = (text: string): string => {
      const variable = this.#fresh();
      this.#assign([variable], text);
      return variable;
    };
    return new Site(this.language, calls, inputs, results, named, this.#sources);
  }

  #add(node: Node, position: number): void {
    const spelling = this.#spellings.get(node.outputs[0]) ?? {};
    if (spelling.graphBreak && this.language.graphBreak) this.#statements.push({ text: this.language.graphBreak });
    // People make a constant once, outside. Only a spelling has the program make it.
    const stored = !spelling.way && !spelling.memory && storedBy(node);
    if (stored) return this.#addConstant(node.outputs[0], stored);
    const site = this.#siteOf(node);
    const ways = waysOf(site);
    this.ways.push(ways.length);
    const chosen = ways[(ASPECTS.way.indexOf(spelling.way!) + 1) % ways.length];
    if (site.isSingle && this.#wrote(site, [chosen, ...ways], spelling, position)) return;
    const { text, items, isView, window, uncast } = chosen;
    if (items) return void this.#terms.set(node.outputs[0], new Term(text, site.y.types, { storages: [], items }));
    const viewed = isView ? site.inputs.filter(Boolean).map(({ holding }) => holding) : [];
    const overlaps = chosen.overlaps ?? viewed.some((holding) => holding.overlaps);
    const isOutput = (name: string): boolean => this.subject.model.outputs.some((port) => port.name === name);
    const variables = site.results.map((_, at) => this.#fresh(isOutput(node.outputs[at]) ? "y" : "t"));
    this.#assign(variables, text);
    // The results of one node may be views of one tensor.
    const storages = [{ isWritable: true }, ...viewed.flatMap((holding) => holding.storages)];
    for (const [at, { types }] of site.results.entries())
      this.#terms.set(node.outputs[at], new Term(variables[at], types, { storages, overlaps, window, uncast }));
    this.#sources.set(this.#terms.get(node.outputs[0])!, site);
  }

  /** Puts the result into other memory, if the spelling asks for that and there is some. */
  #wrote(site: Site, ways: readonly Way[], { memory, write }: Spelling, position: number): boolean {
    const { writes } = this.language;
    const target = memory && writes && this.#targetFor(site, ways, memory, position);
    if (!target) return false;
    const isFit = ({ inPlace, out }: Way): boolean =>
      isOwnMethod(write) ? inPlace?.target.text === target.text : write !== "out" || !!out;
    const way = ways.find(isFit) ?? ways[0];
    this.#statements.push(...writeTo(target, way, site, writes, write).map((text) => ({ text })));
    this.#written.push(target);
    for (const [term, { inputs }] of this.#sources)
      if ([term, ...inputs].some((own) => own?.mayAlias(target))) this.#sources.delete(term);
    this.#terms.set(site.node.outputs[0], new Term(target.text, site.y.types, { storages: target.holding.storages }));
    return true;
  }

  #targetFor(
    { inputs, y, lib, dtype }: Site,
    ways: readonly Way[],
    memory: Spelling["memory"],
    position: number,
  ): Term | undefined {
    const own = [...ways.flatMap(({ inPlace }) => inPlace?.target ?? []), ...inputs.filter(Boolean)];
    const isFree = (term: Term): boolean => term.isLike(y) && this.#memory.isFree(term, position);
    if (memory === "operand") return own.find(isFree);
    const given = this.#inputs.map(({ term }) => term);
    if (memory === "input")
      return [...own.flatMap((term) => given.filter((input) => input.mayAlias(term))), ...given].find(isFree);
    const like = this.#inputs.find(({ term, isNumber }) => !isNumber && term.isLike(y));
    const make = memory === "empty" ? "empty" : "zeros";
    const text = y.isFixed
      ? call(`${lib}.${make}`, list(y.sizes), `dtype=${dtype}`)
      : like && call(`${lib}.${make}`, `${like.name}.shape`, `dtype=${dtype}`);
    if (!text) return undefined;
    const name = memory === "empty" ? this.#fresh() : `b${this.#buffers.length}`;
    const term = new Term(name, y.types, { storages: [{ isWritable: true }] });
    if (memory === "empty") this.#assign([name], text);
    else this.#buffers.push({ name, term, lines: [`${name} = ${text}`] });
    return term;
  }
}

/** `letter` keeps the constants of two programs in one file apart. */
export function lifted(
  subject: Case,
  language: Language,
  letter = "c",
): Lifting & { readonly ways: readonly number[] } {
  const lifter = new Lifter(language, subject, letter);
  try {
    return { kind: "lifted", ...lifter.program(), ways: lifter.ways };
  } catch (error) {
    if (!isRefusal(error)) throw error;
    const { node, ways } = lifter;
    const what = [node && nameText(node.op), error.message].filter(Boolean).join(" ");
    return {
      kind: "unsupported",
      message: `equifuzz can't lift ${what} to ${language.title}`,
      node: node?.outputs.find(Boolean),
      ways,
    };
  }
}
