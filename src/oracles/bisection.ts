/**
 * The least number from 1 to `most` at which `holds` does, given that it holds at `most` and from that number on.
 * Each question is put at `share` of what is left. Where a yes costs more than a no, a small share makes it rare.
 */
export async function leastWhere(
  most: number,
  holds: (count: number) => Promise<unknown>,
  share = 0.5,
): Promise<number> {
  for (let least = 1; least < most;) {
    const at = least + Math.floor(share * (most - least));
    if (await holds(at)) most = at;
    else least = at + 1;
  }
  return most;
}
