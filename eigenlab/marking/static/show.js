// Drawing the question, the answer and its mark.

import { $, count, figure, fill, h, label, safeHtml, when } from "./dom.js";
import { identicalTo } from "./identical.js";
import { filters, matches } from "./list.js";
import { inTurn, settings, trouble } from "./server.js";
import { INSTRUCTOR, showThread } from "./thread.js";

const notice = (kind, ...children) => h(`div.notice.${kind}`, {}, children);
const key = (name, text) => h("button", { "data-key": name }, h("kbd", {}, name), ` ${text}`);

export function showQuestion({ question }) {
  $("#overview").hidden = true;
  $("#question").hidden = false;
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

export function showEnd(view) {
  const { question, left, filter, ranOut } = view;
  const asked = question.answers.filter((row) => row.waits_for === INSTRUCTOR).length;
  let heading = question.answers.length ? "Nothing is left to mark here" : "There are no answers yet";
  if (left) heading = `${count(left, "answer")} left, with ${asked ? "the instructor or " : ""}other markers`;
  if (ranOut || (filter && filter !== "open")) heading = "That is the end of the list";
  showPlace(view);
  fill($("#whose"));
  fill($("#notices"));
  fill($("#saving"));
  fill($("#answer"), h("div.end", {},
    h("h2", {}, heading),
    asked > 0 && h("p", {}, `With the instructor: ${count(asked, "answer")}.`),
    question.ungraded > 0 && h("p", {}, `Waiting for “eigenlab grade”: ${count(question.ungraded, "hand-in")}.`),
    h("p", {}, key("l", "Review the answers"), " ", key("u", "Undo"), " ", key("o", "Overview"))));
  $("#fields").hidden = $("#identical").hidden = $("#thread").hidden = true;
  $("#next").textContent = left && !filter && ranOut ? "Next unmarked" : "Next question";
}

export function showAnswer({ question, answer, filter }) {
  const shown = question.answers.filter((row) => row.code === answer.code || matches(row, filter, question));
  const place = shown.findIndex((row) => row.code === answer.code) + 1;
  const within = filter && ` · ${filters(question).get(filter) ?? filter}`;
  fill($("#whose"), answer.name || label(answer.code), place > 0 && h("span.quiet", {}, ` ${place} of ${shown.length}`, within));
  safeHtml($("#answer"), answer.html);
  if (!answer.html) fill($("#answer"), h("p.quiet", {}, "Nothing was written just here. ", key("n", "See the whole notebook")));
  $("#scroller").scrollTop = 0;
  if (!document.activeElement.matches(".early")) $("#scroller").focus();
  $("#fields").hidden = false;
  $("#fields").scrollTop = 0;
  $("#next").textContent = (filter && filter !== "open") || !question.is_manual ? "Next in the list" : "Next unmarked";
  for (const name of ["adjustment", "comment", "message"]) $(`#${name}`).value = "";
}

export function showMark(view, tick) {
  const { question, draft } = view;
  const { given, saved } = draft;
  showPlace(view);
  showItems(question, draft, tick);
  showScore(question, draft);
  showSaving(draft, question.rubric);
  showThread(saved);
  fill($("#notices"), notices(view));
  if (document.activeElement !== $("#adjustment")) $("#adjustment").value = given.adjustment;
  if ($("#comment").value.trim() !== given.comment.trim()) $("#comment").value = given.comment;
  $("#comment").disabled = !saved.can_comment;
  $("#adjusting").textContent = question.rubric.items.length ? "Adjust the points by" : "Points";
  $("#zero").setAttribute("aria-pressed", !given.ticks.length && given.adjustment === "0");
  $("#full").setAttribute("aria-pressed", given.is_full);
  const { all, taken } = identicalTo(draft);
  const differ = taken.length > 0 && ` (${taken.length} marked differently)`;
  fill($("#identical"), `Same mark for ${count(all.length, "identical answer")}`, differ, " ", h("kbd", {}, "a")).hidden = !all.length;
}

function showItems(question, { given }, tick) {
  const { rubric } = question;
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

export function described({ given, by_hand }, rubric) {
  const numbers = rubric.items.flatMap((item, place) => (given.ticks.includes(item.id) ? [place + 1] : []));
  const ticked = numbers.length ? ` (ticked: ${numbers.join(", ")})` : "";
  return (by_hand === null ? "no mark" : figure(by_hand)) + ticked + (given.comment && `, with the comment “${given.comment}”`);
}

function showSaving(draft, rubric) {
  const { state, reason } = draft;
  $("#saving").className = state;
  $("#saving").textContent = { saved: draft.edits ? "Saved" : "", saving: "Saving…" }[state] ?? (draft.isUnsaved ? "Not saved" : "");
  $("#refusal").textContent = state === "refused" ? `Not saved. ${reason}` : "";
  if (state === "waiting") {
    trouble(`Not saved. ${reason} Your change is kept in this browser, which keeps trying.`);
  } else if (state === "refused" && draft.isLockedOut) {
    trouble(`Not saved. ${reason}`);
  } else if (state === "clash") {
    trouble(draft.isUnsaved && "Not saved. ", clash(draft, rubric));
  } else {
    trouble();
  }
}

function clash(draft, rubric) {
  const { changed, theirs, isUnsaved, ownComment } = draft;
  if (changed === "answer") return ["The student has handed in a different answer. ", key("r", "Show the new answer")];
  if (changed === "files") return ["A file that was handed in beside this answer has changed. ", key("r", "Show it as it is now")];
  if (changed === "rubric") return [`The rubric has been changed. ${rubricChanges(rubric, theirs.rubric)} `, key("r", "Show the new rubric")];
  const replace = ownComment !== undefined && theirs.given.comment ? "Replace it with mine, comment and all" : "Replace it with mine";
  return [
    `Meanwhile ${theirs.marker || "someone"} has given this answer ${described(theirs, rubric)}. `,
    key("r", isUnsaved ? "Keep theirs" : "Show it"),
    isUnsaved && h("button", { onclick: () => draft.insist() }, replace),
  ];
}

function rubricChanges(old, now) {
  const among = (rubric, item) => rubric.items.find(({ id }) => id === item.id);
  const changes = old.items.map((item, place) => {
    const next = among(now, item);
    if (!next) return `Item ${place + 1}, “${item.text}”, was removed.`;
    return (next.text !== item.text || next.points !== item.points) && `Item ${place + 1} is now “${next.text}”, for ${figure(next.points)}.`;
  });
  return [...changes, ...now.items.map((item) => !among(old, item) && `“${item.text}” was added.`)].filter(Boolean).join(" ");
}

function notices({ answer, draft, news }) {
  const { saved } = draft;
  const { replaced } = saved;
  const difference = answer.difference && safeHtml(h("div.difference.typed"), answer.difference);
  let [what, detail] = ["The answer has", "Its text is the same, or the old text was not kept. A picture may have changed."];
  if (answer.has_new_points) [what, detail] = ["The question's points have", ""];
  if (answer.has_new_files) [what, detail] = [difference ? "The answer and a file beside it have" : "A file handed in beside this answer has", "The text in the notebook is the same."];
  const putBack = () => draft.change({ ticks: replaced.ticks, adjustment: String(replaced.adjustment ?? ""), is_full: !!replaced.is_full });
  return [
    news && notice("typed", news),
    saved.held_by && notice("warning", `${saved.held_by} has this answer open.`),
    saved.is_outdated && notice("warning",
      h("p", {}, `${what} changed since ${saved.marker} gave it ${figure(saved.by_hand)}. Mark it again, or `, key("k", "keep that mark")),
      difference || h("p.quiet", {}, detail)),
    !saved.is_outdated && difference && notice("plain", h("p", {}, "What has changed since it was last marked or commented on:"), difference),
    replaced && notice("warning",
      `${replaced.marker} gave ${figure(replaced.points)} here (${when(replaced.time)}). That was ${saved.by_hand === null ? "removed" : "changed"} in Formgrader. `,
      h("button", { onclick: putBack }, "Put it back")),
    answer.notes.map((note) => notice("plain", note)),
    answer.files.length > 0 && notice("plain", "Also handed in: ",
      answer.files.map((name, place) => [place > 0 && ", ", h("a", { href: `file/${answer.code}/${place}`, download: "" }, name)])),
  ];
}
