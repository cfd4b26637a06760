/** Makes V8 wait longer before it optimizes a function. Only Node 20 has this flag, and later ones refuse it. */
export const optimizingAfter = (budget: number): string[] =>
  process.versions.node.startsWith("20.") ? [`--interrupt-budget=${budget}`] : [];
