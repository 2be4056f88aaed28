// @ts-check
"use strict";

const query = /** @type {HTMLInputElement} */ (document.getElementById("query"));
const onlyDiffering = /** @type {HTMLInputElement} */ (document.getElementById("only"));
const shown = /** @type {HTMLElement} */ (document.getElementById("shown"));

/** @param {HTMLTableRowElement} row */
function searchable(row) {
  const text = Array.from(row.cells, (cell) => cell.textContent).join(" ");
  return { row, text: text.toLowerCase(), differs: row.className === "differs" };
}

const sections = Array.from(document.querySelectorAll("section"), (section) => ({
  section,
  title: (section.querySelector("h2")?.textContent ?? "").toLowerCase(),
  blocks: Array.from(section.querySelectorAll("div"), (block) => ({
    block,
    rows: Array.from(block.querySelectorAll("tr"), searchable),
  })),
}));

function filter() {
  const words = query.value.toLowerCase().split(/\s+/);
  let [visible, total] = [0, 0];
  for (const { section, title, blocks } of sections) {
    const beforeSection = visible;
    const wanted = words.filter((word) => !title.includes(word));
    for (const { block, rows } of blocks) {
      const beforeBlock = visible;
      for (const { row, text, differs } of rows) {
        const matches = (differs || !onlyDiffering.checked) && wanted.every((word) => text.includes(word));
        row.hidden = !matches;
        visible += Number(matches);
      }
      total += rows.length;
      block.style.setProperty("--rows", String(visible - beforeBlock));
    }
    section.hidden = visible === beforeSection;
  }
  shown.textContent = `Showing ${visible} of ${total}`;
}

query.addEventListener("input", filter);
onlyDiffering.addEventListener("change", filter);

// Rows out of view have guessed heights, so a row moves as those around it are laid out.
function holdTarget(frames = 10) {
  document.querySelector(":target")?.scrollIntoView();
  if (frames > 0) requestAnimationFrame(() => holdTarget(frames - 1));
}

// A link to a check must not lead to a hidden row.
for (const list of document.querySelectorAll(".links ul")) {
  list.addEventListener("click", (event) => {
    if (!(event.target instanceof HTMLAnchorElement)) return;
    query.value = "";
    filter();
    requestAnimationFrame(() => holdTarget());
  });
}
filter();
addEventListener("load", () => holdTarget());
