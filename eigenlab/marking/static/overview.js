// Progress by question, the markers side by side, their links and the log.

import { $, address, count, figure, fill, h, logTable } from "./dom.js";
import { get, inTurn, post } from "./server.js";
import { INSTRUCTOR, forMe, me, showInbox } from "./thread.js";

const REFRESH_MS = 15_000;  // it reads every mark of the class
const isInstructor = me === INSTRUCTOR;
let [shown, readAt] = ["", 0];

const change = (route, values) => inTurn(async () => (await post(route, values), showOverview(await get("overview"))));
const table = (headings, rows) =>
  h("div.card", {}, h("table", {}, h("thead", {}, h("tr", {}, headings.map((text) => h("th", {}, text)))), h("tbody", {}, rows)));
const name = (question) => h("td", {}, h("a", { href: address(question) }, question.title), h("small.quiet", {}, ` ${question.notebook}`));
const mean = (question) => h("td", {}, question.mean === null ? "–" : figure(question.mean, 1), h("span.quiet", {}, ` / ${figure(question.points)}`));

export async function refreshOverview() {
  if (document.hidden || Date.now() - readAt < REFRESH_MS) return;
  const asked = (readAt = Date.now());
  const overview = await get("overview");
  const isInUse = $("#overview").hidden || $("#new-marker")?.value || document.activeElement.matches("input.link");
  if (!isInUse && asked === readAt && JSON.stringify(overview) !== shown) showOverview(overview);
}

function threads(question) {
  const link = (turn, text) => question.turns[turn] && [h("a.flag", { href: address(question, "", `for:${turn}`) }, text(question.turns[turn])), " "];
  return [link(me, forMe), !isInstructor && link(INSTRUCTOR, (n) => `${n} with the instructor`)];
}

export function showOverview(overview) {
  const { questions, students, ungraded, links, log, inbox } = overview;
  [shown, readAt] = [JSON.stringify(overview), Date.now()];
  showInbox(inbox);
  const written = questions.filter((question) => question.is_manual);
  const left = written.reduce((sum, question) => sum + question.open, 0);
  const first = written.find((question) => (isInstructor ? question.open : question.free) > 0);
  const focused = document.activeElement.id;
  fill($("#place"));
  fill($("#saving"));
  $("#question").hidden = true;
  fill($("#overview"),
    h("div.toolbar", {},
      h("h1", {}, left ? `${count(left, "answer")} to mark` : "Nothing is left to mark", h("small.quiet", {}, ` in ${count(students, "hand-in")}`)),
      first && h("a.button.primary", { href: address(first), id: "start" }, "Start marking ", h("kbd", {}, "Enter"))),
    ungraded > 0 && h("p.notice.warning", {}, `Not here until the instructor runs “eigenlab grade”: ${count(ungraded, "hand-in")}, new or changed since grading.`),
    written.length > 0 && progress(written),
    comparison(written),
    automatic(questions.filter((question) => !question.is_manual)),
    isInstructor && team(links),
    h("h2", {}, "Latest changes"),
    h("div.card", {}, logTable(log, true)),
  ).hidden = false;
  (document.getElementById(focused) ?? $("#start"))?.focus({ preventScroll: true });
  if (!$("#overview").contains(document.activeElement)) $("#start")?.focus({ preventScroll: true });
}

function progress(questions) {
  const wording = (chosen, id, text) =>
    h("label.tick", {}, h("input", {
      type: "checkbox", id, checked: chosen.every((question) => !question.withheld),
      "aria-label": `Show students the rubric's wording: ${chosen.length > 1 ? "all questions" : chosen[0].title}`,
      onchange: ({ target }) => change("wording", { questions: chosen, withheld: !target.checked }),
    }), text);
  const row = (question, place) =>
    h("tr", {}, name(question),
      h("td", {}, h("progress", { max: question.count || 1, value: question.count - question.open }), ` ${question.count - question.open} of ${question.count}`),
      mean(question),
      h("td", {}, threads(question)),
      isInstructor && h("td", {}, wording([question], `wording-${place}`)));
  const last = isInstructor ? [wording(questions, "wording", "Wording in feedback")] : [];
  return table(["Question", "Marked", "Mean", "Questions and replies", ...last], questions.map(row));
}

function comparison(questions) {
  const markers = [...new Set(questions.flatMap((question) => question.markers.map(([marker]) => marker)))].sort();
  const cell = (question, marker) => {
    const [, marked, points] = question.markers.find(([other]) => other === marker) ?? [];
    return h("td", {}, marked && [h("a", { href: address(question, "", `by:${marker}`) }, figure(points, 2)), h("small.quiet", {}, ` (${marked})`)]);
  };
  return markers.length > 0 && [
    h("h2", {}, "Each marker's mean"),
    h("p.quiet", {}, "The number of answers is in brackets. Like answers sit together, so a gap is a reason to look, and proves nothing."),
    table(["Question", ...markers], questions.filter((question) => question.markers.length).map((question) => h("tr", {}, name(question), markers.map((marker) => cell(question, marker))))),
  ];
}

function automatic(questions) {
  const row = (question) =>
    h("tr", {}, name(question), mean(question),
      h("td", {}, question.markers.reduce((sum, [, marked]) => sum + marked, 0) || ""),
      h("td", {}, question.mean < question.points && h("a", { href: address(question, "", "short") }, "Those who lost points")),
      h("td", {}, question.open > 0 && h("a.flag", { href: address(question, "", "open") }, `${question.open} changed`), " ",
        threads(question)));
  const open = $("#overview details")?.open || questions.some((question) => question.open || threads(question).some(Boolean));
  return questions.length > 0 && h("details", { open },
    h("summary", {}, h("h2", {}, `Automatic marks: review or overrule ${count(questions.length, "test")}`)),
    table(["Test", "Mean", "Overruled", "", ""], questions.map(row)));
}

function team(links) {
  const box = h("input", { id: "new-marker", required: true, placeholder: "Name", "aria-label": "The new marker's name" });
  const row = ([marker, token]) =>
    h("tr", {}, h("td", {}, marker),
      h("td", {}, h("input.link", { readOnly: true, value: new URL(`../${token}/`, location).href, "aria-label": `Link for ${marker}`, onfocus: ({ target }) => target.select() })),
      h("td", {}, h("button.plain", { onclick: () => confirm(`Revoke the link of ${marker}? Their marks stay.`) && change("markers", { name: marker, revoke: true }) }, "Revoke")));
  return [
    h("h2", {}, "Markers"),
    links.length > 0 && table(["Name", "Private link", ""], links.map(row)),
    h("form.invite", { onsubmit: (event) => (event.preventDefault(), change("markers", { name: box.value })) }, box, h("button", {}, "Make a link")),
  ];
}
