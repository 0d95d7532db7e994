// Editing a rubric. The server says how many marks would move before any does.

import { address, count, figure, fill, h, label, openDialog } from "./dom.js";
import { post } from "./server.js";

export function openRubric(question, rubric, done, warning = "") {
  const rows = h("div.rows");
  const outcome = h("div", { role: "status" }, warning && h("p.notice.warning", {}, warning));
  const submit = h("button.primary", { type: "submit" }, "Review the change");
  const add = h("button", { type: "button", onclick: () => addRow({ text: "" }).focus() }, "Add an item");
  const form = h("form", { onsubmit: send, oninput: edited }, rows, outcome, h("div.pair", {}, add, submit));
  const advice = `Out of ${figure(question.points)}. Points below zero make a deduction.`;
  const dialog = openDialog(`Rubric for ${question.title}`, "rubric", h("p.quiet", {}, advice), form);
  const typed = () => [...rows.children].map((row) => row.read());
  let told = null;

  function edited() {
    told = null;
    fill(outcome);
    submit.textContent = "Review the change";
  }

  function addRow(item) {
    const points = h("input", { value: item.points ?? "", required: true, "aria-label": "Points", placeholder: "Points" });
    const text = h("input", { value: item.text, required: true, "aria-label": "Wording", placeholder: "What the answer shows" });
    const remove = h("button.plain", { type: "button", onclick: () => (row.remove(), edited(), add.focus()) }, "Remove");
    const row = h(`div.entry${item.instead_of ? ".lesser" : ""}`, {}, points, text, remove);
    row.read = () => ({ ...item, points: points.value, text: text.value });
    rows.append(row);
    edited();
    return points;
  }

  async function send(event) {
    event.preventDefault();
    const items = typed();
    const { notebook, cell } = question;
    try {
      const reply = await post("rubric", { notebook, cell, items, told, version: rubric.version });
      if (reply.done) return dialog.close(), done(reply.done);
      if (reply.clash) return showClash(reply.clash, items);
      if (reply.outside.length) return showOutside(reply.outside);
      told = reply.effect;
      const moved = told.up + told.down;
      const moving = moved ? `${count(moved, "mark")} will move: ${told.up} up and ${told.down} down.` : "No mark will move.";
      fill(outcome, h("p.notice.plain", {}, moving, told.reworded > 0 && ` The new wording goes to ${count(told.reworded, "answer")}.`));
      submit.textContent = "Change the rubric";
    } catch (error) {
      fill(outcome, h("p.notice.warning", {}, `Not changed. ${error.message}`));
    }
  }

  function showClash(theirs, items) {
    const mine = items.map((item) => `${item.points}: ${item.text}`).join("\n");
    openRubric(question, theirs, done, h("span.typed", {}, `Not changed. Someone else has changed the rubric, and theirs is now above. Yours was:\n${mine}`));
  }

  function showOutside(codes) {
    const links = codes.slice(0, 12).map((code) => [" ", h("a", { href: address(question, code) }, label(code))]);
    fill(outcome, h("p.notice.warning", {},
      `That would take ${count(codes.length, "mark")} outside 0 to ${figure(question.points)}, so it is refused. Change another item along with it, or those marks first:`, links));
  }

  const shown = outcome.firstChild;
  const boxes = rubric.items.map(addRow);
  (boxes[0] ?? addRow({ text: "" })).focus();
  fill(outcome, shown);
  const atFirst = JSON.stringify(typed());
  dialog.mayClose = () => JSON.stringify(typed()) === atFirst || confirm("Close the rubric, and lose your changes to it?");
}
