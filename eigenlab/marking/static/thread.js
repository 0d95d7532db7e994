// A question to the instructor, the replies, and the link to those that wait for this marker.

import { $, address, count, fill, h, when } from "./dom.js";

export const INSTRUCTOR = "Instructor";
export const me = document.body.dataset.marker;
export const forMe = (n) => (me === INSTRUCTOR ? count(n, "question") : `${n} ${n === 1 ? "reply" : "replies"}`) + " for you";

export function showThread({ thread, waits_for }) {
  const box = $("#message");
  $("#thread").hidden = !thread.length && !box.value && document.activeElement !== box;
  $("#thread").classList.toggle("warning", waits_for === me);
  $("#turn").textContent = !thread.length ? "Ask the instructor" : !waits_for ? "Settled" : waits_for === me ? "For you" : `With ${waits_for}`;
  const before = $("#messages").children.length;
  fill($("#messages"), thread.map(({ marker, time, text }) =>
    h("p.typed", {}, h("b", {}, marker), h("small.quiet", {}, ` ${when(time)}\n`), text || h("i", {}, "It is settled."))));
  if (thread.length !== before) $("#messages").scrollTop = $("#messages").scrollHeight;
  box.placeholder = thread.length ? "Reply" : "Your question";
  $("#settle").hidden = waits_for !== me && waits_for !== INSTRUCTOR;
}

export function showInbox(inbox) {
  $("#inbox").hidden = !inbox.length;
  if (inbox.length) fill($("#inbox"), forMe(inbox.length)).href = address(inbox[0], inbox[0].code, `for:${me}`);
}
