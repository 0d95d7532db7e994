// Drawing the question, the answer and its mark.

import { $, count, figure, fill, h, label, safeHtml, when } from "./dom.js";
import { filters, matches } from "./list.js";
import { inTurn, settings, trouble } from "./server.js";

const notice = (kind, ...children) => h(`div.notice.${kind}`, {}, children);
const key = (name, text) => h("button", { "data-key": name }, h("kbd", {}, name), ` ${text}`);

export function showQuestion({ question }) {
  $("#overview").hidden = true;
  $("#desk").hidden = false;
  safeHtml($("#prompt"), question.prompt);
  // A long text leads up to its question, which is what must be in view.
  [...$("#prompt").querySelectorAll("h1, h2, h3, h4")].at(-1)?.scrollIntoView();
  safeHtml($("#model"), question.model);
  safeHtml($("#guide div"), question.guide);
  $("#guide").hidden = !question.guide;
  $("#names").setAttribute("aria-pressed", !!settings.names);
}

function showPlace({ question, left }) {
  const total = question.answers.length;
  fill($("#place"),
    h("h1", {}, question.title),
    question.is_manual && h("progress", { max: total || 1, value: total - left, "aria-label": "Marked so far" }),
    question.is_manual && h("span.quiet", {}, `${left} of ${total} left`));
}

export function showEnd(desk, ranOut) {
  const { question, left, filter } = desk;
  const flagged = question.answers.filter((row) => row.is_flagged).length;
  let heading = question.answers.length ? "Nothing is left to mark here" : "There are no answers yet";
  if (left) heading = `${count(left, "answer")} left, all with other markers`;
  if (ranOut || (filter && filter !== "open")) heading = "That is the end of the list";
  showPlace(desk);
  fill($("#whose"));
  fill($("#notices"));
  fill($("#saving"));
  fill($("#answer"), h("div.end", {},
    h("h2", {}, heading),
    flagged > 0 && h("p", {}, `With the instructor: ${count(flagged, "answer")}.`),
    question.ungraded > 0 && h("p", {}, `Waiting for “eigenlab grade”: ${count(question.ungraded, "hand-in")}.`),
    h("p", {}, key("l", "Review the answers"), " ", key("u", "Undo"), " ", key("o", "Overview"))));
  $("#fields").hidden = $("#twins").hidden = true;
  $("#next").textContent = left && !filter ? "Next unmarked" : "Next question";
}

export function showAnswer({ question, answer, filter }) {
  const shown = question.answers.filter((row) => row.code === answer.code || matches(row, filter, question));
  const place = shown.findIndex((row) => row.code === answer.code) + 1;
  const within = filter && ` · ${filters(question).get(filter) ?? filter}`;
  fill($("#whose"), answer.name || label(answer.code), place > 0 && h("span.quiet", {}, ` ${place} of ${shown.length}`, within));
  safeHtml($("#answer"), answer.html);
  if (!answer.html) fill($("#answer"), h("p.quiet", {}, "Nothing was written just here. ", key("n", "See the whole notebook")));
  $("#scroller").scrollTop = 0;
  $("#scroller").focus();
  $("#fields").hidden = false;
  $("#fields").scrollTop = 0;
  $("#next").textContent = (filter && filter !== "open") || !question.is_manual ? "Next in the list" : "Next unmarked";
  for (const name of ["adjustment", "comment", "flag"]) $(`#${name}`).value = "";
}

export function showMark(desk, { tick, twins, reopen }) {
  const { question, draft } = desk;
  const { given, saved } = draft;
  showPlace(desk);
  showItems(question, draft, tick);
  showScore(question, draft);
  showSaving(draft, reopen);
  fill($("#notices"), notices(desk));
  for (const name of ["adjustment", "comment", "flag"]) {
    const box = $(`#${name}`);
    if (box !== document.activeElement && box.value !== given[name]) box.value = given[name];
  }
  $("#comment").disabled = !saved.can_comment;
  $("#asking").hidden = !given.flag && document.activeElement !== $("#flag");
  $("#adjusting").textContent = saved.rubric.items.length ? "Adjust the points by" : "Points";
  $("#zero").setAttribute("aria-pressed", !given.ticks.length && given.adjustment === "0");
  const what = twins.some((twin) => twin.is_open) ? "Same mark for" : "Replace the mark of";
  fill($("#twins"), `${what} ${count(twins.length, "identical answer")} `, h("kbd", {}, "a")).hidden = !twins.length;
}

function showItems(question, { given, saved: { rubric } }, tick) {
  const list = $("#items");
  const state = JSON.stringify([question.points, rubric]);
  // The buttons stay while the rubric does, so that neither the focus nor a tap is lost.
  if (list.dataset.state !== state) {
    list.dataset.state = state;
    const total = rubric.items.reduce((sum, i) => sum + (i.instead_of ? 0 : Math.max(i.points, 0)), 0);
    fill(list,
      rubric.items.map((item, place) =>
        h(`button.item${item.instead_of ? ".lesser" : ""}`, { role: "checkbox", onclick: () => inTurn(() => tick(item)) },
          place < 9 ? h("kbd", {}, place + 1) : h("span"),
          h("span", {}, item.instead_of && h("i", {}, "or "), item.text),
          h("b", {}, item.points > 0 && "+", figure(item.points)))),
      !rubric.items.length && question.is_manual && h("p.quiet", {}, "The rubric is empty. Add items as you meet them, or just give points."),
      total > 0 && Math.abs(total - question.points) > 1e-4 && h("p.quiet", {}, `The items add up to ${figure(total)}, not ${figure(question.points)}.`),
      rubric.has_new_guide && h("p.quiet", {}, "The marking guide has changed since this rubric was made."));
  }
  rubric.items.forEach((item, place) => list.children[place].setAttribute("aria-checked", given.ticks.includes(item.id)));
}

function showScore(question, { saved, state }) {
  const points = saved.by_hand ?? saved.automatic;
  let source = saved.by_hand === null ? (points === null ? "not marked" : "automatic") : `by ${saved.marker}`;
  if (saved.by_hand !== null && saved.automatic !== null) source += `; automatic: ${figure(saved.automatic)}`;
  if (saved.extra_credit) source += `; extra credit: ${figure(saved.extra_credit)}`;
  fill($("#score"), h("b", {}, points === null ? "–" : figure(points)), ` / ${figure(question.points)} `, h("small.quiet", {}, source));
  $("#score").classList.toggle("behind", state !== "saved");
}

function described({ given, by_hand, rubric }) {
  const numbers = rubric.items.flatMap((item, place) => (given.ticks.includes(item.id) ? [place + 1] : []));
  const ticked = numbers.length ? ` (ticked: ${numbers.join(", ")})` : "";
  return (by_hand === null ? "no mark" : figure(by_hand)) + ticked + (given.comment && `, with the comment “${given.comment}”`);
}

function showSaving(draft, reopen) {
  const { state, reason, theirs } = draft;
  const action = (text, onclick) => h("button", { onclick }, text);
  $("#saving").className = state;
  $("#saving").textContent = { saved: draft.edits ? "Saved" : "", saving: "Saving…" }[state] ?? "Not saved";
  $("#refusal").textContent = state === "refused" ? `Not saved. ${reason}` : "";
  if (state === "waiting") {
    trouble(`Not saved. ${reason} Your change is kept in this browser, which keeps trying.`);
  } else if (state === "refused" && draft.isLockedOut) {
    trouble(`Not saved. ${reason}`);
  } else if (state === "clash" && draft.hasNewAnswer) {
    trouble(`Not saved. ${reason} `, action("Show the new answer", () => inTurn(reopen)));
  } else if (state === "clash") {
    trouble(`Not saved. Meanwhile ${theirs.marker || "someone in Formgrader"} has given this answer ${described(theirs)}. `,
      action("Keep theirs", () => draft.discard()), action("Replace it with mine", () => draft.insist()));
  } else {
    trouble();
  }
}

function notices({ answer, draft }) {
  const { saved } = draft;
  const { replaced } = saved;
  const difference = answer.difference && safeHtml(h("div.difference.typed"), answer.difference);
  const putBack = () => draft.change({ ticks: replaced.ticks, adjustment: String(replaced.adjustment ?? "") });
  return [
    saved.held_by && notice("warning", `${saved.held_by} has this answer open.`),
    saved.is_outdated && notice("warning",
      h("p", {}, `The answer has changed since ${saved.marker} gave it ${figure(saved.by_hand)}. Mark it again, or `, key("k", "keep that mark")),
      difference || h("p.quiet", {}, "Its text is the same, or the old text was not kept. A picture may have changed.")),
    !saved.is_outdated && difference && notice("plain", h("p", {}, "What has changed since it was last marked or commented on:"), difference),
    replaced && notice("warning",
      `${replaced.marker} gave ${figure(replaced.points)} here (${when(replaced.time)}). That was ${saved.by_hand === null ? "removed" : "changed"} in Formgrader. `,
      h("button", { onclick: putBack }, "Put it back")),
    answer.notes.map((note) => notice("plain", note)),
    answer.files.length > 0 && notice("plain", "Also handed in: ",
      answer.files.map((name, place) => [place > 0 && ", ", h("a", { href: `file/${answer.code}/${place}`, download: "" }, name)])),
  ];
}
