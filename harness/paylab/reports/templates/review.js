"use strict";
const one = (selector) => document.querySelector(selector);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const dialog = one("#line");
let lastLink = null;

function filter() {
  const words = one("#search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const verdict = one("#verdict").value;
  const target = one("#target").value;
  let count = 0;
  for (const cell of all("[data-target]")) cell.hidden = Boolean(target) && cell.dataset.target !== target;
  for (const row of all(".matrix tbody tr")) {
    const matching = all("td[data-verdict]", row).filter((cell) => {
      const text = `${row.cells[0].textContent} ${cell.dataset.target} ${cell.textContent}`.toLowerCase();
      return !cell.hidden && (!verdict || cell.dataset.verdict === verdict) && words.every((word) => text.includes(word));
    });
    row.hidden = !matching.length;
    count += matching.length;
  }
  for (const matrix of all(".matrix")) matrix.hidden = !matrix.querySelector("tbody tr:not([hidden])");
  const filtered = words.length || verdict || target;
  one("#shown").textContent = filtered ? `${count} ${count === 1 ? "case matches" : "cases match"}` : "";
}

function showLine(item) {
  one("#line-title").textContent = `trace.jsonl, line ${item.value}`;
  // Breaks are added around the text as it stands. Parsing it would round large numbers and undo its escapes.
  let depth = 0;
  const newLine = (change) => "\n" + "  ".repeat(Math.max(0, Math.min(12, (depth += change))));
  one("#line pre").textContent = item.textContent.replace(/"(?:[^"\\]|\\.)*"?|\[\]|\{\}|[{}[\]]|, /g, (token) => {
    if (token === "{" || token === "[") return token + newLine(1);
    if (token === "}" || token === "]") return newLine(-1) + token;
    return token === ", " ? "," + newLine(0) : token;
  });
  if (!dialog.open) dialog.showModal();
}

// The address names one case, several to set side by side, or a trace line.
function route() {
  const named = location.hash.slice(1).split(",").map((id) => document.getElementById(id)).filter(Boolean);
  const cases = named.map((element) => element.closest(".case")).filter(Boolean);
  dialog.close();
  for (const open of all(".case.open")) open.classList.remove("open");
  for (const each of cases) {
    each.classList.add("open");
    one("#cases").append(each);
  }
  document.body.className = ["overview", "single"][cases.length] ?? "several";
  if (cases.length) {
    cases[0].focus({ preventScroll: true });
    scrollTo(0, 0);
    if (named[0].matches(".trace li")) showLine(named[0]);
  } else {
    lastLink?.focus();
  }
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  const item = link && document.getElementById(link.getAttribute("href").slice(1));
  if (event.target === dialog) dialog.close();
  if (link?.closest(".matrix")) lastLink = link;
  if (item?.matches(".trace li")) {
    event.preventDefault();
    showLine(item);
  }
});
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !dialog.open && document.body.className !== "overview") location.hash = "";
});
one(".filters").addEventListener("input", filter);
addEventListener("hashchange", route);
filter();
route();
