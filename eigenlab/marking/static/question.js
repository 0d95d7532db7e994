// Marking one question, answer after answer: where we are, and what each key does.

import { $, address, count, h, label, logTable, openDialog, safeHtml } from "./dom.js";
import { Draft } from "./draft.js";
import { askAbout, identicalTo } from "./identical.js";
import { matches, openList } from "./list.js";
import { openRubric } from "./rubric.js";
import { Failure, get, inTurn, post, settings, trouble } from "./server.js";
import { described, showAnswer, showEnd, showMark, showQuestion } from "./show.js";
import { INSTRUCTOR, me, showInbox } from "./thread.js";

const TYPING_MS = 700;
const ROWS_MS = 30_000;  // the whole class's marks take longer to read than one

export const view = { question: null, answer: null, draft: null, filter: "", left: 0 };
// By question, the rubric that this marker knows. Their fingers have learnt its numbers.
const rubrics = new Map();
const here = () => ({ notebook: view.question.notebook, cell: view.question.cell });

// Nothing moves on while a change is not on disk.
export async function settled() {
  if (document.activeElement === $("#adjustment")) $("#scroller").focus();  // which finishes the number
  if (view.draft?.state === "refused") view.draft.change({});  // its cause may have passed
  if (view.draft && !(await view.draft.save())) {
    $("#trouble:not([hidden]), #refusal").animate({ opacity: [0.2, 1] }, 400);
    throw new Failure("");
  }
  if (view.draft && $("#message").value.trim()) await say($("#message").value);
}

// More may be typed while the page waits, and that belongs to the answer that it still shows.
export async function leaving(load) {
  await settled();
  const loaded = await load();
  do await settled();
  while (view.draft?.isUnsaved || document.activeElement === $("#adjustment"));
  return loaded;
}

export async function open({ notebook, cell, code = "", filter = "" }, move = "replaceState") {
  const [question, answer] = await leaving(async () => {
    const question = await get("question", { notebook, cell });
    const first = question.answers.find((row) => matches(row, filter, question));
    if (filter || !question.is_manual) code ||= first?.code ?? "";
    return [question, await post("answer", { notebook, cell, code })];
  });
  question.rubric = rubrics.get(address(question)) ?? question.rubric;
  rubrics.set(address(question), question.rubric);
  Object.assign(view, { question, filter, listedAt: Date.now() });
  showQuestion(view);
  showInbox(question.inbox);
  arrive(answer, move);
}

export function close() {
  Object.assign(view, { question: null, answer: null, draft: null });
}

async function go(which, move = "pushState") {
  arrive(await leaving(() => post("answer", { ...here(), ...which })), move);
}

function arrive(answer, move) {
  for (const box of document.querySelectorAll(".stranded:not(:focus)")) box.remove();
  trouble();
  history[move](null, "", address(view.question, answer.code, view.filter));
  Object.assign(view, { answer: answer.code ? answer : null, draft: null, left: answer.left, ranOut: answer.ranOut, news: "" });
  if (!view.answer) return showEnd(view);
  view.othersLeft = Math.max(answer.left - answer.is_open, 0);
  const draft = new Draft(view.question, answer, () => draft === view.draft && changed());
  view.draft = draft;
  showAnswer(view);
  changed();
}

function changed() {
  const { saved } = view.draft;
  const { by_hand, automatic, given, is_open, is_outdated, waits_for } = saved;
  const row = view.question.answers.find(({ code }) => code === saved.code) ?? {};
  Object.assign(row, { points: by_hand ?? automatic, ticks: given.ticks, marker: by_hand === null ? "" : saved.marker, is_open, is_outdated, waits_for });
  view.left = view.othersLeft + is_open;
  showMark(view, tick);
}

// Accept what has changed. This marker's own points go, and a comment that they typed stays.
async function catchUp() {
  const { state, changed, theirs, saved, ownComment } = view.draft;
  if (state !== "clash") return;
  if (changed === "rubric") rubrics.set(address(view.question), theirs.rubric);
  view.draft.discard();
  await reload();
  const isOnlyMine = changed === "rubric" && view.draft.given.comment === saved.given.comment;
  if (ownComment === undefined) return;
  if (isOnlyMine) view.draft.change({ comment: ownComment });
  else tell(`Your comment was not saved: ${ownComment}`);
}

function tell(news) {
  view.news = news;
  if (view.draft) changed();
}

async function step(direction) {
  const { answers } = view.question;
  const place = answers.findIndex(({ code }) => code === view.answer?.code);
  const ahead = direction > 0 ? answers.slice(place + 1) : answers.slice(0, place < 0 ? undefined : place).reverse();
  const found = ahead.find((row) => matches(row, view.filter, view.question));
  if (found) return go({ code: found.code });
  await leaving(() => post("leave"));
  arrive({ left: view.left, ranOut: true }, "pushState");
}

function next() {
  if (!view.answer && (view.filter || !view.left || !view.ranOut)) return otherQuestion(1, true);
  const isReview = (view.filter && view.filter !== "open") || !view.question.is_manual;
  return isReview ? step(1) : go({ after: view.answer?.code });
}

async function otherQuestion(direction, onlyOpen = false) {
  await settled();
  const all = (await get("overview")).questions.filter((q) => q.is_manual === view.question.is_manual);
  const place = all.findIndex((q) => address(q) === address(view.question));
  const ahead = [...all.slice(place + 1), ...all.slice(0, place)];
  const isOpen = (q) => (me === INSTRUCTOR ? q.open : q.free) > 0;
  const found = onlyOpen ? [...ahead, all[place]].find(isOpen) : ahead.at(direction > 0 ? 0 : -1);
  if (found) await open(found, "pushState");
  else location.hash = "";
}

function tick(item) {
  const { given, saved } = view.draft;
  const family = (other) => other.instead_of || other.id;
  const kept = view.question.rubric.items.filter((i) => given.ticks.includes(i.id) && family(i) !== family(item));
  const ticks = [...kept, ...(given.ticks.includes(item.id) ? [] : [item])].map(({ id }) => id);
  // The first tick takes the place of "no points", or of a bare number from Formgrader.
  const wasBare = !given.ticks.length && item.points > 0 && (given.adjustment === "0" || saved.marker === "Formgrader");
  view.draft.change({ ticks, adjustment: wasBare || given.is_full ? "" : given.adjustment, is_full: false });
}

// The server works out the same. This shows it at once.
function full() {
  const items = view.question.rubric.items.filter((item) => item.points > 0 && !item.instead_of);
  const rest = +(view.question.points - items.reduce((sum, item) => sum + item.points, 0)).toFixed(4);
  view.draft.change({ is_full: true, ticks: items.map(({ id }) => id), adjustment: String(rest || "") });
}

async function markIdentical() {
  await settled();
  if (view.draft.state === "clash") throw new Failure("");
  const { all, taken } = identicalTo(view.draft);
  if (!all.length) return next();
  if (view.draft.saved.by_hand === null) throw new Failure("Mark this answer first. Its mark then goes to the identical ones.");
  if (!taken.length) return giveTo(all, false);
  askAbout(view.draft, (mark) => described(mark, view.question.rubric), giveTo);
}

async function giveTo(others, replacesComments) {
  const { saved: { code }, given, seen } = view.draft;
  const commentOf = (other) => (!replacesComments && other.given.comment) || given.comment;
  const changes = [{ code, seen }, ...others.map((other) => ({ code: other.code, seen: other.seen, comment: commentOf(other) }))];
  try {
    await post("mark", { ...about(), changes: changes.map((change) => ({ ...given, ...change, confirms: true })) });
  } catch (error) {
    if (error.status === 409) {
      await reload();
      if (view.draft.state === "clash" || identicalTo(view.draft).taken.length) return markIdentical();
    }
    throw new Failure(`The ${count(others.length, "identical answer")} did not get this mark. ${error.message}`);
  }
  await next();
}

async function say(text) {
  const { draft } = view;
  const box = $("#message");
  let reply;
  try {
    reply = await post("say", { ...about(), text, seen: draft.saved.thread.length });
    if (box.value.startsWith(text)) box.value = box.value.slice(text.length);
  } catch (error) {
    reply = error.data;
    throw new Failure(`Not sent. ${error.message}`);
  } finally {
    if (reply?.thread) {
      draft.saved = { ...draft.saved, thread: reply.thread, waits_for: reply.waits_for };
      showInbox(reply.inbox);
      changed();
    }
  }
}

async function undo() {
  if (view.draft?.isUnsaved && ["refused", "clash"].includes(view.draft.state)) {
    view.draft.discard();
    return tell("Dropped the change that was not saved.");
  }
  await settled();
  const { codes, what, ...place } = await post("undo");
  await open({ ...place, code: codes[0] }, "pushState");
  tell(`Undid “${what}”, on ${codes.length > 1 ? `${codes.length} identical answers` : "this answer"}.`);
}

// Keep the claim on the open answer, and learn what others have done.
export async function pulse() {
  const { question, draft } = view;
  const stamp = () => [view.question, view.draft, draft?.saved, draft?.edits];
  const [before, wasAtRest] = [stamp(), !draft?.isUnsaved];
  const isDue = !draft || Date.now() - view.listedAt > ROWS_MS;
  const { mark, left, ...news } = await post("pulse", { ...here(), code: view.answer?.code, rows: isDue && "yes" });
  // A reply that crossed with a change of our own may be older than it.
  if (!wasAtRest || stamp().some((part, place) => part !== before[place])) return;
  if (isDue) view.listedAt = Date.now();
  const heard = JSON.stringify([mark, left, news]);
  if (heard === view.heard) return;
  view.heard = heard;
  Object.assign(question, news);
  showInbox(mark.inbox ?? news.inbox);
  view.left = view.othersLeft = Math.max(left - !!mark.is_open, 0);
  if (!draft) return showEnd(view);
  draft.learn(mark);
  changed();
}

const reload = () => open({ ...here(), code: view.answer?.code, filter: view.filter });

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
    openRubric(view.question, rubric, (made) => inTurn(() => (rubrics.set(address(view.question), made), reload())));
  },
  async l() {
    await settled();
    view.question.answers = (await get("question", here())).answers;
    openList(view, (code, filter) => inTurn(() => ((view.filter = filter), go({ code }))));
  },
  async i() {
    await settled();
    settings.names = settings.names ? "" : "yes";
    await reload();
  },
};

const about = () => ({ ...here(), code: view.answer.code });

export const answerKeys = {
  ...Object.fromEntries([..."123456789"].map((digit) => [digit, () => {
    const item = view.question.rubric.items[digit - 1];
    if (item) tick(item);
  }])),
  0: () => view.draft.change({ ticks: [], adjustment: "0", is_full: false }),
  f: full,
  a: markIdentical,
  r: catchUp,
  send: settled,
  async s() {
    await settled();
    if (!$("#settle").hidden) await say("");
  },
  k() {
    view.draft.confirms = true;
    view.draft.change({});
  },
  async n() {
    const { html } = await get("notebook", about());
    const title = `${view.question.notebook}.ipynb, as graded`;
    const dialog = openDialog(title, "notebook", safeHtml(h("div.text"), html));
    dialog.querySelector(".here")?.scrollIntoView({ block: "center" });
  },
  async h() {
    await settled();
    openDialog(`History of ${label(view.answer.code).toLowerCase()}`, "", logTable((await get("history", about())).log));
  },
};

$("#comment").oninput = ({ target }) => view.draft.change({ comment: target.value }, TYPING_MS);
// A number is saved when it is finished: on the way to "12", "1" is not a mark.
$("#adjustment").onchange = ({ target }) => view.draft.change({ adjustment: target.value, is_full: false });
$("#adjustment").oninput = () => ($("#saving").textContent = "");

addEventListener("pagehide", () => post("leave", {}, true).catch(() => {}));
addEventListener("beforeunload", (event) => {
  document.activeElement.blur();
  if (view.draft && (view.draft.isUnsaved || $("#message").value.trim())) event.preventDefault();
});
