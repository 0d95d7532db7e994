// The mark on the open answer, on its way to the gradebook.
//
// A change is kept in the browser's storage until the server says that it is on disk. It names
// what the marker has seen, and only they can move that on: news from the server is a clash.

import { Failure, post } from "./server.js";

const RETRY_MS = 2000;
const PREFIX = `unsaved mark ${location.pathname} `;

const number = (typed) => (String(typed ?? "").trim() ? +String(typed).replace(",", ".").replace("−", "-") : null);
const editable = (given) => ({ ...given, adjustment: String(given.adjustment ?? "") });
export const decision = (given) => JSON.stringify(given.is_full || [[...given.ticks].sort(), number(given.adjustment)]);
const essence = (given) => decision(given) + given.comment.trim();

export function leftUnsaved() {
  const key = Object.keys(localStorage).find((name) => name.startsWith(PREFIX));
  return key && JSON.parse(localStorage[key]);
}

export class Draft {
  // `state` is "saved", "saving", "waiting" (for the server), "refused" or "clash".
  constructor(question, saved, onChange) {
    Object.assign(this, { question, onChange, saved, given: editable(saved.given), state: "saved", sent: [], edits: 0 });
    this.seen = { ...saved.seen, rubric: question.rubric.version };
    this.key = PREFIX + JSON.stringify([question.notebook, question.cell, saved.code]);
    if (localStorage[this.key]) {
      const { given, before, seen, sent, confirms } = JSON.parse(localStorage[this.key]);
      Object.assign(this, { seen, sent, confirms, saved: { ...saved, given: before } });
      queueMicrotask(() => this.change(given));
    } else {
      this.learn(saved);
    }
  }

  // Take in what the server has now.
  learn(theirs) {
    const changed = ["answer", "files", "rubric", "mark"].find((part) => theirs.seen[part] !== this.seen[part]);
    if (changed) Object.assign(this, { theirs, changed, state: "clash" });
    else this.saved = theirs;
  }

  // The comment, if this marker has changed it.
  get ownComment() {
    return this.given.comment.trim() === this.saved.given.comment ? undefined : this.given.comment;
  }

  get hasOwnMark() {
    return this.confirms || decision(this.given) !== decision(this.saved.given);
  }

  discard() {
    clearTimeout(this.timer);
    localStorage.removeItem(this.key);
    Object.assign(this, { given: editable(this.saved.given), isUnsaved: false, confirms: false, sent: [] });
    if (this.state !== "clash") this.state = "saved";
    this.onChange();
  }

  // What this marker has not touched stays theirs.
  insist() {
    const { theirs, hasOwnMark, ownComment } = this;
    const given = { ...(hasOwnMark ? this.given : editable(theirs.given)), comment: ownComment ?? theirs.given.comment };
    Object.assign(this, { saved: theirs, seen: theirs.seen, state: "saving" });
    this.change(given);
  }

  change(values, pause = 0) {
    Object.assign(this.given, values);
    this.edits += 1;
    this.isUnsaved = true;
    this.keep();
    if (this.state !== "clash") {
      if (this.state !== "waiting") this.state = "saving";
      clearTimeout(this.timer);
      this.timer = setTimeout(() => this.save(), pause);
    }
    this.onChange();
  }

  keep() {
    const { question: { notebook, cell }, saved: { code, given: before }, given, seen, sent, confirms } = this;
    localStorage[this.key] = JSON.stringify({ notebook, cell, code, given, before, seen, sent, confirms });
  }

  // Resolves to whether everything is on disk.
  async save() {
    clearTimeout(this.timer);
    while (this.state === "saving" || this.state === "waiting") {
      this.sending ??= this.send().finally(() => (this.sending = null));
      await this.sending;
      if (this.state === "waiting") break;
    }
    return !this.isUnsaved;
  }

  async send() {
    const { question: { notebook, cell }, saved: { code }, edits, seen, confirms } = this;
    this.sent.push(essence(this.given));
    this.keep();
    try {
      const saved = await post("mark", { notebook, cell, code, changes: [{ ...this.given, code, seen, confirms }] });
      Object.assign(this, { saved, seen: saved.seen, sent: [], state: "saving" });
      if (edits === this.edits) this.discard();
      else this.keep();
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      this.fail(error, edits);
    }
    this.onChange();
  }

  fail(error, edits) {
    this.reason = error.message;
    if (error.mayPass) {
      this.state = "waiting";
      this.timer = setTimeout(() => this.save(), RETRY_MS);
    } else if (error.status !== 409) {
      this.state = edits === this.edits ? "refused" : "saving";
      this.isLockedOut = error.status === 403;
    } else {
      // An earlier try may have arrived, and only its reply been lost.
      if (this.sent.slice(0, -1).includes(essence(error.data.given))) this.seen = { ...this.seen, mark: error.data.seen.mark };
      this.state = "saving";
      this.learn(error.data);
    }
  }
}
