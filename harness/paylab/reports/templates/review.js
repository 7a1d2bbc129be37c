"use strict";
const one = (selector) => document.querySelector(selector);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const dialog = one("#line");
let lastLink = null;
let isGoingBack = false;

function filter() {
  const words = one("#search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const verdict = one("#verdict").value;
  const target = one("#target").value;
  let count = 0;
  for (const cell of all("[data-target]")) cell.hidden = Boolean(target) && cell.dataset.target !== target;
  for (const row of all(".matrix tbody tr")) {
    const matching = all("td[data-verdict]", row).filter((cell) => {
      const text = `${row.cells[0].textContent} ${cell.dataset.target} ${cell.textContent} ${cell.dataset.words}`.toLowerCase();
      const isChosen = !verdict || [cell.dataset.verdict, cell.dataset.age].includes(verdict);
      return !cell.hidden && isChosen && words.every((word) => text.includes(word));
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

// An open line is a step in the history, so that Back closes it and leaves the case in view.
function closeLine() {
  if (!history.state?.line) return dialog.close();
  if (!isGoingBack) history.back();
  isGoingBack = true;
}

// Something on the overview, which a filter or a closed card may hide.
function reveal(element) {
  if (element.closest("[hidden]")) for (const field of all(".filters :is(input, select)")) field.value = "";
  filter();
  for (const card of all("details")) card.open ||= card.contains(element);
  element.focus({ preventScroll: true });
  element.scrollIntoView({ block: element.matches(".cell") ? "center" : "start" });
}

// The address names one case, several to set side by side, a trace line, or a place on the overview.
function route() {
  const ids = location.hash.slice(1).split(",").filter(Boolean);
  const named = ids.map((id) => document.getElementById(id)).filter(Boolean);
  const cases = named.map((element) => element.closest(".case")).filter(Boolean);
  const unknown = ids.filter((id) => !document.getElementById(id));
  one("#unknown").hidden = !unknown.length;
  one("#unknown").textContent = `This page has no case or line “${unknown.join(", ")}”. The link may be from another run.`;
  for (const open of all(".case.open")) open.classList.remove("open");
  for (const each of cases) {
    each.classList.add("open");
    one("#cases").append(each);
  }
  document.body.className = ["overview", "single"][cases.length] ?? "several";
  if (cases.length || unknown.length) {
    cases[0]?.focus({ preventScroll: true });
    scrollTo(0, 0);
    if (named[0]?.matches(".trace li")) showLine(named[0]);
  } else if (named.length) {
    reveal(named[0]);
  } else {
    lastLink?.focus();
  }
}

function followHistory() {
  isGoingBack = false;
  dialog.close();
  const line = document.getElementById(history.state?.line);
  if (line) showLine(line);
  filter();
}

// The clipboard's newer interface is missing on a page that is served over plain HTTP.
function copy(button) {
  getSelection().selectAllChildren(button.previousElementSibling);
  button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  const item = link && document.getElementById(link.getAttribute("href").slice(1));
  if (event.target === dialog || event.target.matches("dialog button")) {
    event.preventDefault();
    closeLine();
  }
  if (event.target.matches(".copy")) copy(event.target);
  if (link?.closest("#overview") && (!item || item.matches(".case"))) lastLink = link;
  if (item?.matches(".trace li")) {
    event.preventDefault();
    history.pushState({ line: item.id }, "");
    showLine(item);
  }
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "Escape") return;
  if (dialog.open) {
    event.preventDefault();
    closeLine();
  } else if (document.body.className !== "overview") {
    location.hash = "";
  }
});
// A phone's own gesture closes the dialog without any of the above.
dialog.addEventListener("cancel", closeLine);
for (const type of ["input", "change"]) one(".filters").addEventListener(type, filter);
addEventListener("pageshow", filter);
addEventListener("popstate", followHistory);
addEventListener("hashchange", route);
// Otherwise closing a line would scroll to the top of its case.
history.scrollRestoration = "manual";
followHistory();
route();
