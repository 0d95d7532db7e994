// The mark on the open answer, on its way to the gradebook.
//
// A change is kept in the browser's storage until the server says that it is on disk.

import { Failure, post } from "./server.js";

const RETRY_MS = 2000;
const PREFIX = `unsaved ${location.pathname} `;

const number = (typed) => (String(typed ?? "").trim() ? +String(typed).replace(",", ".").replace("−", "-") : null);
const essence = (given) =>
  JSON.stringify([[...given.ticks].sort(), number(given.adjustment), given.comment.trim(), given.flag.trim()]);
const answerOf = (seen) => seen.split(":")[0];

export function leftUnsaved() {
  const key = Object.keys(localStorage).find((name) => name.startsWith(PREFIX));
  return key && JSON.parse(localStorage[key]);
}

export class Draft {
  // `state` is "saved", "saving", "waiting" (for the server), "refused" or "clash".
  constructor(question, saved, onChange) {
    Object.assign(this, { question, onChange, sent: [], edits: 0 });
    this.key = PREFIX + JSON.stringify([question.notebook, question.cell, saved.code]);
    const kept = localStorage[this.key];
    this.adopt(saved);
    if (kept) {
      const { given, seen, sent, confirms } = JSON.parse(kept);
      Object.assign(this, { seen, sent, confirms });
      queueMicrotask(() => this.change(given));
    }
  }

  adopt(saved) {
    const adjustment = String(saved.given.adjustment ?? "");
    Object.assign(this, { saved, seen: saved.seen, given: { ...saved.given, adjustment } });
    Object.assign(this, { state: "saved", reason: "", confirms: false, sent: [] });
  }

  discard() {
    clearTimeout(this.timer);
    localStorage.removeItem(this.key);
    this.adopt(this.theirs ?? this.saved);
    this.theirs = null;
    this.onChange();
  }

  insist() {
    Object.assign(this, { saved: this.theirs, seen: this.theirs.seen, theirs: null, state: "saving" });
    this.change({});
  }

  change(values, pause = 0) {
    Object.assign(this.given, values);
    this.edits += 1;
    this.keep();
    if (this.state !== "clash") {
      if (this.state !== "waiting") this.state = "saving";
      clearTimeout(this.timer);
      this.timer = setTimeout(() => this.save(), pause);
    }
    this.onChange();
  }

  keep() {
    const { question: { notebook, cell }, saved: { code }, given, seen, sent, confirms } = this;
    localStorage[this.key] = JSON.stringify({ notebook, cell, code, given, seen, sent, confirms });
  }

  // Resolves to whether everything is on disk.
  async save() {
    clearTimeout(this.timer);
    while (this.state === "saving" || this.state === "waiting") {
      this.sending ??= this.send().finally(() => (this.sending = null));
      await this.sending;
      if (this.state === "waiting") break;
    }
    return this.state === "saved";
  }

  async send() {
    const { question: { notebook, cell }, saved: { code }, edits, seen, confirms } = this;
    this.sent.push(essence(this.given));
    this.keep();
    try {
      const saved = await post("mark", { notebook, cell, changes: [{ ...this.given, code, seen, confirms }] });
      Object.assign(this, { saved, seen: saved.seen, sent: [], reason: "" });
      this.state = edits === this.edits ? "saved" : "saving";
      if (this.state === "saved") localStorage.removeItem(this.key);
      else this.keep();
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      this.fail(error, edits);
    }
    this.onChange();
  }

  fail(error, edits) {
    const theirs = error.data;
    this.reason = error.message;
    if (error.mayPass) {
      this.state = "waiting";
      this.timer = setTimeout(() => this.save(), RETRY_MS);
    } else if (error.status !== 409) {
      this.state = edits === this.edits ? "refused" : "saving";
      this.isLockedOut = error.status === 403;
    } else if (answerOf(theirs.seen) === answerOf(this.seen) && this.sent.includes(essence(theirs.given))) {
      // An earlier try did arrive, and only its reply was lost.
      Object.assign(this, { seen: theirs.seen, state: "saving" });
    } else {
      Object.assign(this, { theirs, state: "clash", hasNewAnswer: answerOf(theirs.seen) !== answerOf(this.seen) });
    }
  }
}
