// Giving one mark to the identical answers. What someone has put on one is never replaced unasked.

import { count, h, label, openDialog } from "./dom.js";
import { decision } from "./draft.js";
import { inTurn } from "./server.js";

// Those that would change, and of them the ones that would lose a mark or a comment.
export function identicalTo({ given, saved }) {
  const comment = given.comment.trim();
  const hasOtherMark = (other) => decision(other.given) !== decision(given);
  const hasOtherComment = (other) => comment && other.given.comment !== comment;
  const all = saved.identical.filter((other) => other.is_open || hasOtherMark(other) || hasOtherComment(other));
  const taken = all.filter((other) => (other.by_hand !== null && hasOtherMark(other)) || (other.given.comment && hasOtherComment(other)));
  return { all, taken };
}

// `give` takes the answers, and whether their own comments are to be replaced.
export function askAbout(draft, described, give) {
  const { all, taken } = identicalTo(draft);
  const free = all.filter((other) => !taken.includes(other));
  const losesComments = draft.given.comment.trim() && taken.some((other) => other.given.comment);
  const choice = (text, ...values) => h("button", { onclick: () => (dialog.close(), inTurn(() => give(...values))) }, text);
  const dialog = openDialog(`${count(taken.length, "identical answer")} marked differently`, "",
    h("p", {}, `Yours is ${described(draft.saved)}`),
    h("ul", {}, taken.map((other) => h("li.typed", {}, `${other.name || label(other.code)}: ${other.marker || "someone"} gave ${described(other)}`))),
    h("div.choices", {},
      choice(free.length ? `Keep theirs, and mark the other ${free.length}` : "Keep theirs", free, false),
      choice("Replace the marks, and keep any comments", all, false),
      losesComments && choice("Replace the marks and the comments", all, true)));
}
