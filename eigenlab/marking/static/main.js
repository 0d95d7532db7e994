// The address says what is shown, and every button is a key.

import { answerKeys, close, view, keys, leaving, open, pulse } from "./question.js";
import { $, address, closeDialog, h, openDialog } from "./dom.js";
import { leftUnsaved } from "./draft.js";
import { refreshOverview, showOverview } from "./overview.js";
import { Failure, get, inTurn, post, trouble } from "./server.js";

const PULSE_MS = 5000;
const BOXES = { c: "#comment", p: "#adjustment", q: "#message" };
const root = document.documentElement;

const everywhere = {
  o: () => (location.hash = ""),
  "?": () => openDialog("Keys", "", $("#keys").content.cloneNode(true)),
  t() {
    const isDark = (root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches && "dark")) === "dark";
    localStorage.theme = root.dataset.theme = isDark ? "light" : "dark";
  },
};

function press(key) {
  if (key in BOXES) return typeInto($(BOXES[key]));
  // A key that was pressed before a dialog appeared was not meant for what comes of it.
  inTurn(() => $("#dialog").open || (everywhere[key] ?? (view.question && keys[key]) ?? (view.answer && answerKeys[key]))?.());
}

// The box may belong to an answer that is still on its way. Until its turn, a real box takes the
// typing, so that deleting, pasting and accents all work. If its turn never comes, the text
// stays in view until the next answer.
function typeInto(box) {
  const early = h("textarea.early", { "aria-label": "Typed ahead", "data-for": box.id });
  document.body.append(early);
  early.focus();
  inTurn(() => {
    if (!view.answer || box.disabled || $("#dialog").open) throw new Failure("What you typed has no box to go to here.");
    const focused = document.activeElement;
    if (box.id === "message") $("#thread").hidden = false;
    box.focus();
    if (box.id === "adjustment") box.select();
    if (early.value) document.execCommand("insertText", false, early.value);
    if (focused !== early) (focused === document.body ? $("#scroller") : focused).focus();
    early.remove();
  }).then(() => {
    early.classList.add("stranded");
    if (!early.value && document.activeElement !== early) early.remove();
  });
}

async function follow(hash) {
  const place = Object.fromEntries(new URLSearchParams(hash.slice(1)));
  try {
    if (!closeDialog()) throw new Failure("");
    if (place.cell) return await open(place);
    const overview = await leaving(() => get("overview"));
    close();
    showOverview(overview);
    trouble();
    await post("leave");
  } catch (error) {
    if (view.question) history.replaceState(null, "", address(view.question, view.answer?.code, view.filter));
    else if (place.cell) showOverview(await get("overview"));
    throw error;
  }
}

addEventListener("keydown", (event) => {
  const { target, code } = event;
  // On a French keyboard, the number keys give other signs.
  const isDigit = /^Digit\d$/.test(code) && !["Shift", "Alt", "AltGraph"].some((name) => event.getModifierState(name));
  const key = isDigit ? code.at(-1) : event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const hasCommand = event.metaKey || (event.ctrlKey && !event.getModifierState("AltGraph"));
  if ($("#dialog").open) {
    if (key !== "Escape" && !(key === "n" && !hasCommand && $("#dialog").className === "notebook")) return;
    event.preventDefault();
    closeDialog();
  } else if (target.matches("textarea, input:not([type=checkbox])")) {
    const isDone = key === "Enter" && (hasCommand || (target.dataset.for ?? target.id) === "adjustment");
    if (!view.question || !(isDone || key === "Escape")) return;
    event.preventDefault();
    $("#scroller").focus();
    if (isDone) press("Enter");
  } else if (hasCommand || (event.altKey && key.length > 1)) {
    if (key === "z" && view.question) press("u");
  } else if (key === "Enter" && target.matches("a, summary, button:not(.item)")) {
    // It presses what has the focus, as on any page.
  } else if (key in everywhere || (view.question && (key in keys || key in answerKeys || key in BOXES))) {
    event.preventDefault();
    if (!event.repeat) press(key);
  }
});

addEventListener("click", (event) => {
  const button = event.target.closest("button");
  // After a click, Enter should go on, and not press the same button again.
  if (event.detail && button?.closest("#question, header")) $("#scroller").focus();
  if (button?.dataset.key) press(button.dataset.key);
});

$("#dialog").addEventListener("close", () => view.question && !document.activeElement.matches("textarea, #adjustment") && $("#scroller").focus());
addEventListener("hashchange", (event) => inTurn(() => follow(new URL(event.newURL).hash)));

// A server that is away is reported when something is to be saved. A refusal is reported now.
const listen = () => (view.question ? pulse() : refreshOverview()).catch((error) => error.mayPass || trouble(error.message));
setInterval(listen, PULSE_MS);
addEventListener("focus", listen);

if (localStorage.theme) root.dataset.theme = localStorage.theme;
const unsaved = leftUnsaved();
inTurn(() => follow(unsaved ? address(unsaved, unsaved.code) : location.hash));
