// The address says what is shown, and every button is a key.

import { answerKeys, close, desk, keys, open, settled } from "./desk.js";
import { $, address, openDialog } from "./dom.js";
import { leftUnsaved } from "./draft.js";
import { showOverview } from "./overview.js";
import { inTurn, post, trouble } from "./server.js";

const root = document.documentElement;

const everywhere = {
  o: () => (location.hash = ""),
  "?": () => openDialog("Keys", "", $("#keys").content.cloneNode(true)),
  t() {
    const isDark = (root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches && "dark")) === "dark";
    localStorage.theme = root.dataset.theme = isDark ? "light" : "dark";
  },
};

// While a key that opens a box waits its turn, what is typed belongs in that box.
let isBoxComing = false;

function press(key) {
  const done = inTurn(() => (everywhere[key] ?? (desk.question && keys[key]) ?? (desk.answer && answerKeys[key]))?.());
  if ("cpqel".includes(key)) {
    isBoxComing = true;
    done.then(() => (isBoxComing = false));
  }
}

async function follow(hash) {
  const place = Object.fromEntries(new URLSearchParams(hash.slice(1)));
  $("#dialog").close();
  try {
    if (place.cell) return await open(place);
    await settled();
    await showOverview();
    close();
    trouble();
    await post("leave");
  } catch (error) {
    if (desk.question) history.replaceState(null, "", address(desk.question, desk.answer?.code, desk.filter));
    else if (place.cell) await showOverview();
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
    if (key === "n" && !hasCommand && $("#dialog").className === "notebook") $("#dialog").close();
  } else if (target.matches("textarea, input:not([type=checkbox])")) {
    const isDone = key === "Enter" && (hasCommand || target.id === "adjustment");
    if (!desk.question || !(isDone || key === "Escape")) return;
    event.preventDefault();
    $("#scroller").focus();
    if (isDone) press("Enter");
  } else if (isBoxComing && !hasCommand) {
    event.preventDefault();
    if (event.key.length === 1) inTurn(() => document.execCommand("insertText", false, event.key));
  } else if (hasCommand || (event.altKey && key.length > 1)) {
    if (key === "z" && desk.question) press("u");
  } else if (key === "Enter" && target.matches("a, summary, button:not(.item)")) {
    // It presses what has the focus, as on any page.
  } else if (key in everywhere || (desk.question && (key in keys || key in answerKeys))) {
    event.preventDefault();
    if (!event.repeat) press(key);
  }
});

addEventListener("click", (event) => {
  const button = event.target.closest("button");
  // After a click, Enter should go on, and not press the same button again.
  if (event.detail && button?.closest("#desk, header")) $("#scroller").focus();
  if (button?.dataset.key) press(button.dataset.key);
});

$("#dialog").addEventListener("close", () => desk.question && $("#scroller").focus());
addEventListener("hashchange", (event) => inTurn(() => follow(new URL(event.newURL).hash)));

if (localStorage.theme) root.dataset.theme = localStorage.theme;
const unsaved = leftUnsaved();
inTurn(() => follow(unsaved ? address(unsaved, unsaved.code) : location.hash));
