// A question's answers as a list, and the filters for reviewing them.

import { count, figure, fill, h, openDialog } from "./dom.js";
import { INSTRUCTOR, me } from "./thread.js";

export function filters(question) {
  const markers = new Set(question.answers.map((row) => row.marker).filter(Boolean));
  const items = question.rubric.items.map((item, place) => [item.id, `item ${place + 1}: ${item.text.slice(0, 50)}`]);
  return new Map([
    ["", "All answers"],
    ["open", "Unmarked"],
    [`for:${me}`, "Replies for you"],
    [`for:${INSTRUCTOR}`, "With the instructor"],
    ["outdated", "Changed since marking"],
    ["short", "Less than full points"],
    ...items.map(([id, text]) => [`with:${id}`, `With ${text}`]),
    ...items.map(([id, text]) => [`without:${id}`, `Without ${text}`]),
    ...[...markers].sort().map((name) => [`by:${name}`, `Marked by ${name}`]),
  ]);
}

export function matches(row, filter, question) {
  const [kind, value] = filter.split(/:(.*)/s);
  return {
    open: row.is_open,
    for: row.waits_for === value,
    outdated: row.is_outdated,
    short: row.points !== null && row.points < question.points,
    with: row.ticks.includes(value),
    without: !!row.marker && !row.ticks.includes(value),
    by: row.marker === value,
  }[kind] ?? true;
}

export function openList({ question, filter, answer }, choose) {
  const rows = h("div.rows");
  const matching = (value) => question.answers.filter((row) => matches(row, value, question));
  const options = [...filters(question)].map(([value, text]) =>
    h("option", { value, selected: value === filter }, `${text} (${matching(value).length})`));
  const select = h("select", { onchange: draw }, options);
  const dialog = openDialog(`${question.title}: ${count(question.answers.length, "answer")}, like ones together`, "list",
    h("label.inline", {}, "Show", select), rows);

  function draw() {
    const button = (row) =>
      h("button.row", { "aria-current": row.code === answer?.code, onclick: () => (dialog.close(), choose(row.code, select.value)) },
        h("span.quiet", {}, row.name || row.code.slice(0, 5)),
        h("span", {}, row.excerpt),
        h("span.quiet", {}, [row.waits_for && `with ${row.waits_for}`, row.is_outdated && "changed", row.marker].filter(Boolean).join(", ")),
        h("b", {}, row.points === null ? "–" : figure(row.points)));
    fill(rows, matching(select.value).map(button));
  }

  rows.onkeydown = (event) => {
    const side = { ArrowDown: "nextElementSibling", ArrowUp: "previousElementSibling" }[event.key];
    if (side) event.preventDefault();
    event.target[side]?.focus();
  };
  draw();
  select.focus();
}
