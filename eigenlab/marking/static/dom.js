// Building the page. Strings always become text; only `safeHtml` takes markup, from the server.

export const $ = (selector) => document.querySelector(selector);

export function h(tag, properties = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(properties)) {
    if (key.includes("-") || key === "role") element.setAttribute(key, value);
    else element[key] = value;
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export function safeHtml(element, html) {
  element.innerHTML = html;
  for (const link of element.querySelectorAll("a[href]")) link.target = "_blank";
  return element;
}

export const figure = (points, digits = 4) => String(+points.toFixed(digits)).replace("-", "−");
export const count = (n, noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;
export const when = (time) =>
  new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
export const label = (code) => `Answer ${code.slice(0, 5)}`;

export function address({ notebook, cell }, code = "", filter = "") {
  const parts = Object.entries({ notebook, cell, code, filter }).filter(([, value]) => value);
  return `#${new URLSearchParams(parts)}`;
}

// Whatever the marker does to close a dialog goes through its `mayClose`.
export function closeDialog() {
  const dialog = $("#dialog");
  if (dialog.open && dialog.mayClose()) dialog.close();
  return !dialog.open;
}

export function openDialog(title, kind, ...children) {
  const dialog = Object.assign($("#dialog"), { mayClose: () => true });
  const close = h("button.plain", { onclick: closeDialog }, "Close ", h("kbd", {}, "Esc"));
  const body = h("div.body", { tabIndex: -1 }, children);
  dialog.className = kind;
  fill(dialog, h("div.toolbar", {}, h("h2", { id: "dialog-title" }, title), close), body);
  if (!dialog.open) dialog.showModal();
  body.focus();
  return dialog;
}

export function logTable(log, withPlace) {
  if (!log.length) return h("p.quiet", {}, "Nothing has been changed here yet.");
  const place = (entry) =>
    entry.title &&
    h("a", { href: address(entry, entry.code) }, entry.title, entry.code && `, ${entry.code.slice(0, 5)}`);
  const row = (entry) =>
    h("tr", {},
      h("td.quiet", {}, when(entry.time)),
      h("td", {}, entry.marker),
      withPlace && h("td", {}, place(entry)),
      h("td", {}, entry.what, !withPlace && entry.text && h("div.quiet.typed", {}, entry.text)));
  return h("table.log", {}, h("tbody", {}, log.map(row)));
}
