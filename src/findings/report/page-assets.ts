export const STYLE = `
body { font: 14px/1.5 system-ui, sans-serif; color: #1d2939; background: #fff; max-width: 1120px; margin: 0 auto; padding: 24px; }
h1 { font-size: 22px; margin: 0; } h2 { font-size: 16px; margin: 28px 0 8px; } h3 { font-size: 13px; margin: 12px 0 4px; }
.muted, figcaption, dt { color: #667085; }
dl { display: flex; flex-wrap: wrap; gap: 8px 36px; } dd { margin: 0; font-size: 20px; font-weight: 600; }
.charts { display: grid; grid-template-columns: repeat(auto-fit, minmax(200px, 1fr)); gap: 12px; } figure { margin: 0; }
.chart path { fill: none; stroke: #d0d5dd; } .chart polyline { fill: none; stroke: #175cd3; stroke-width: 1.5; }
.chart text { font-size: 9px; fill: #667085; text-anchor: end; }
input, select { font: inherit; padding: 4px 8px; border: 1px solid #d0d5dd; border-radius: 6px; }
table { border-collapse: collapse; } #findings { width: 100%; margin-top: 8px; } th, td { text-align: left; padding: 5px 10px; vertical-align: top; }
#findings > tbody { border-top: 1px solid #eaecf0; } td { overflow-wrap: break-word; }
button { font: inherit; background: none; border: 0; padding: 0; cursor: pointer; text-align: left; color: inherit; }
td > button { color: #175cd3; } .cause { color: #667085; contain: inline-size; min-width: 380px; } [aria-sort="ascending"]::after { content: " ↑"; } [aria-sort="descending"]::after { content: " ↓"; }
tr:first-child > td:nth-child(-n + 3):not(:first-child) { white-space: nowrap; } .verdict { color: #b42318; } .wrong { background: #fee4e2; }
.alarm { color: #b42318; background: #fee4e2; border-radius: 6px; padding: 8px 10px; font-size: 16px; font-weight: 600; }
#change { margin-bottom: 20px; } #change th { white-space: nowrap; } #change td { overflow-wrap: anywhere; }
.detail { contain: inline-size; display: flex; flex-wrap: wrap; gap: 8px 32px; } .detail > :last-child { flex: 1 1 360px; min-width: 0; } .detail svg { max-width: 100%; height: auto; }
pre { background: #f2f4f7; border-radius: 6px; padding: 8px; margin: 4px 0; white-space: pre-wrap; } .values td, .values th { padding: 1px 10px; font-variant-numeric: tabular-nums; }
`;

export const SCRIPT = `
const table = document.getElementById("findings");
const words = document.getElementById("filter");
const choices = [...document.querySelectorAll("select")];
function filter() {
  for (const body of table.tBodies) {
    const matches = body.dataset.text.toLowerCase().includes(words.value.trim().toLowerCase());
    body.hidden = !matches || choices.some(({ id, value }) => value !== "" && body.dataset[id] !== value);
  }
}
words.addEventListener("input", filter);
for (const choice of choices) choice.addEventListener("change", filter);
for (const heading of table.tHead.rows[0].cells) {
  heading.addEventListener("click", () => {
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of table.tHead.rows[0].cells) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    const text = (body) => body.rows[0].cells[heading.cellIndex].textContent;
    table.append(...[...table.tBodies].sort((a, b) => sign * text(a).localeCompare(text(b), "en", { numeric: true })));
  });
}
for (const body of table.tBodies) {
  const button = body.querySelector("button");
  button.addEventListener("click", () => (button.ariaExpanded = String(!(body.rows[1].hidden = !body.rows[1].hidden))));
}
`;
