/** What we refuse to go past. Each is checked before the memory for it is allocated. */
export const LIMITS = {
  /** A model with its external data, or any other file. Protobuf's own limit. */
  fileBytes: 2 ** 31 - 1,
  textBytes: 2 ** 28,
  elements: 2 ** 27,
  rank: 32,
  nodes: 1_000_000,
  /** Subgraphs within subgraphs, and functions within functions. */
  nesting: 32,
} as const;
