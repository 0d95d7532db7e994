// Marking one question, answer after answer: where we are, and what each key does.

import { $, address, count, h, label, logTable, openDialog, safeHtml } from "./dom.js";
import { Draft } from "./draft.js";
import { matches, openList } from "./list.js";
import { openRubric } from "./rubric.js";
import { Failure, get, inTurn, post, settings, trouble } from "./server.js";
import { showAnswer, showEnd, showMark, showQuestion } from "./show.js";

const TYPING_MS = 700;
const PULSE_MS = 30_000;

export const desk = { question: null, answer: null, draft: null, filter: "", left: 0 };
const isWaiting = (mark) => mark.is_open && !mark.given.flag;
const here = () => ({ notebook: desk.question.notebook, cell: desk.question.cell });

// Nothing moves on while a change is not on disk.
export async function settled() {
  if (desk.draft?.state === "refused") desk.draft.change({});  // its cause may have passed
  if (desk.draft && !(await desk.draft.save())) {
    $("#trouble:not([hidden]), #refusal").animate({ opacity: [0.2, 1] }, 400);
    throw new Failure("");
  }
}

export async function open({ notebook, cell, code = "", filter = "" }, move = "replaceState") {
  await settled();
  const question = await get("question", { notebook, cell });
  const first = question.answers.find((row) => matches(row, filter, question));
  if (filter || !question.is_manual) code ||= first?.code ?? "";
  const answer = await post("answer", { notebook, cell, code });
  Object.assign(desk, { question, filter });
  showQuestion(desk);
  arrive(answer, move);
}

export function close() {
  Object.assign(desk, { question: null, answer: null, draft: null });
}

async function go(which, move = "pushState") {
  await settled();
  arrive(await post("answer", { ...here(), ...which }), move);
}

function arrive(answer, move) {
  trouble();
  history[move](null, "", address(desk.question, answer.code, desk.filter));
  Object.assign(desk, { answer: answer.code ? answer : null, draft: null, left: answer.left });
  if (desk.answer) desk.othersLeft = Math.max(answer.left - isWaiting(answer), 0);
  if (!desk.answer) return showEnd(desk, answer.ranOut);
  const draft = new Draft(desk.question, answer, () => draft === desk.draft && changed());
  desk.draft = draft;
  showAnswer(desk);
  changed();
}

function changed() {
  const { saved, state } = desk.draft;
  const row = desk.question.answers.find(({ code }) => code === saved.code);
  if (state === "saved" && row) {
    const marker = saved.by_hand === null ? "" : saved.marker;
    Object.assign(row, { points: saved.by_hand ?? saved.automatic, ticks: saved.given.ticks, marker });
    Object.assign(row, { is_open: saved.is_open, is_outdated: saved.is_outdated, is_flagged: !!saved.given.flag });
  }
  desk.left = desk.othersLeft + isWaiting(saved);
  showMark(desk, { tick, twins: twinsToMark(), reopen });
}

async function reopen() {
  desk.draft.discard();
  await go({ code: desk.answer.code }, "replaceState");
}

async function step(direction) {
  const { answers } = desk.question;
  const place = answers.findIndex(({ code }) => code === desk.answer?.code);
  const ahead = direction > 0 ? answers.slice(place + 1) : answers.slice(0, place < 0 ? undefined : place).reverse();
  const found = ahead.find((row) => matches(row, desk.filter, desk.question));
  if (found) return go({ code: found.code });
  await settled();
  await post("leave");
  arrive({ left: desk.left, ranOut: true }, "pushState");
}

function next() {
  if (!desk.answer && (desk.filter || !desk.left)) return otherQuestion(1, true);
  const isReview = (desk.filter && desk.filter !== "open") || !desk.question.is_manual;
  return isReview ? step(1) : go({ after: desk.answer?.code });
}

async function otherQuestion(direction, onlyOpen = false) {
  await settled();
  const all = (await get("overview")).questions.filter((q) => q.is_manual === desk.question.is_manual);
  const place = all.findIndex((q) => address(q) === address(desk.question));
  const ahead = [...all.slice(place + 1), ...all.slice(0, place)];
  const found = (direction > 0 ? ahead : ahead.reverse()).find((q) => !onlyOpen || q.open > q.flagged);
  if (found) await open(found, "pushState");
  else location.hash = "";
}

function tick(item) {
  const { given, saved } = desk.draft;
  const family = (other) => other.instead_of || other.id;
  const kept = saved.rubric.items.filter((i) => given.ticks.includes(i.id) && family(i) !== family(item));
  const ticks = [...kept, ...(given.ticks.includes(item.id) ? [] : [item])].map(({ id }) => id);
  // The first tick takes the place of "no points", or of a bare number from Formgrader.
  const wasBare = !given.ticks.length && item.points > 0 && (given.adjustment === "0" || saved.marker === "Formgrader");
  desk.draft.change({ ticks, adjustment: wasBare ? "" : given.adjustment });
}

function full() {
  const items = desk.draft.saved.rubric.items.filter((item) => item.points > 0 && !item.instead_of);
  const rest = +(desk.question.points - items.reduce((sum, item) => sum + item.points, 0)).toFixed(4);
  const ticks = rest < 0 ? [] : items.map(({ id }) => id);
  desk.draft.change({ ticks, adjustment: String((rest < 0 ? desk.question.points : rest) || (ticks.length ? "" : 0)) });
}

// The identical answers that have no mark or, if all have one, those whose mark differs.
function twinsToMark() {
  const { twins } = desk.draft.saved;
  return twins.some((twin) => twin.is_open) ? twins.filter((twin) => twin.is_open) : twins.filter((twin) => !twin.agrees);
}

async function markTwins() {
  await settled();
  const { saved, given } = desk.draft;
  if (!twinsToMark().length) return next();
  if (saved.by_hand === null) throw new Failure("Mark this answer first. Its mark then goes to the identical ones.");
  const others = twinsToMark().map((twin) => ({ ...given, ...twin, comment: given.comment || twin.comment }));
  const changes = [{ ...given, code: saved.code, seen: saved.seen }, ...others].map((c) => ({ ...c, confirms: true }));
  try {
    await post("mark", { ...here(), changes });
  } catch (error) {
    if (error.status === 409) await open({ ...here(), code: saved.code, filter: desk.filter });
    throw new Failure(`The ${count(others.length, "identical answer")} did not get this mark. ${error.message}`);
  }
  await next();
}

async function undo() {
  if (desk.draft?.state === "refused") return desk.draft.discard();
  await settled();
  await open({ ...(await post("undo")), filter: "" }, "pushState");
}

async function pulse() {
  const { question } = desk;
  if (question) Object.assign(question, await post("pulse", here()));
}

const reload = () => open({ ...here(), code: desk.answer?.code, filter: desk.filter });

export const keys = {
  Enter: next,
  ArrowLeft: () => step(-1),
  ArrowRight: () => step(1),
  "[": () => otherQuestion(-1),
  "]": () => otherQuestion(1),
  u: undo,
  async e() {
    await settled();
    const { rubric } = await get("question", here());
    openRubric(desk.question, rubric, () => inTurn(reload));
  },
  async l() {
    await settled();
    Object.assign(desk.question, await get("question", here()));
    openList(desk, (code, filter) => inTurn(() => ((desk.filter = filter), go({ code }))));
  },
  async i() {
    await settled();
    settings.names = settings.names ? "" : "yes";
    await reload();
  },
};

const about = () => ({ ...here(), code: desk.answer.code });

export const answerKeys = {
  ...Object.fromEntries([..."123456789"].map((digit) => [digit, () => {
    const item = desk.draft.saved.rubric.items[digit - 1];
    if (item) tick(item);
  }])),
  0: () => desk.draft.change({ ticks: [], adjustment: "0" }),
  f: full,
  a: markTwins,
  c: () => $("#comment").focus(),
  p: () => ($("#adjustment").focus(), $("#adjustment").select()),
  s: () => desk.draft.change({ flag: "" }),
  q() {
    if (!desk.draft.given.flag) desk.draft.change({ flag: "Please look at this one." });
    $("#flag").focus();
    $("#flag").select();
  },
  k() {
    desk.draft.confirms = true;
    desk.draft.change({});
  },
  async n() {
    const { html } = await get("notebook", about());
    const title = `${desk.question.notebook}.ipynb, as graded`;
    const dialog = openDialog(title, "notebook", safeHtml(h("div.text"), html));
    dialog.querySelector(".here")?.scrollIntoView({ block: "center" });
  },
  async h() {
    await settled();
    openDialog(`History of ${label(desk.answer.code).toLowerCase()}`, "", logTable((await get("history", about())).log));
  },
};

for (const name of ["comment", "flag"]) {
  $(`#${name}`).oninput = ({ target }) => desk.draft.change({ [name]: target.value }, TYPING_MS);
}
// A number is saved when it is finished: on the way to "12", "1" is not a mark.
$("#adjustment").onchange = ({ target }) => desk.draft.change({ adjustment: target.value });
$("#adjustment").oninput = () => ($("#saving").textContent = "");

setInterval(() => pulse().catch(() => {}), PULSE_MS);
addEventListener("pagehide", () => post("leave", {}, true).catch(() => {}));
addEventListener("beforeunload", (event) => {
  document.activeElement.blur();
  if (desk.draft && desk.draft.state !== "saved") event.preventDefault();
});
