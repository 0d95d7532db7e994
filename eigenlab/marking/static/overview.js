// Progress by question, the markers side by side, their links and the log.

import { $, address, count, figure, fill, h, logTable } from "./dom.js";
import { get, inTurn, post } from "./server.js";

const isInstructor = !!document.body.dataset.instructor;
const change = (route, values) => inTurn(async () => (await post(route, values), showOverview()));
const table = (headings, rows) =>
  h("div.card", {}, h("table", {}, h("thead", {}, h("tr", {}, headings.map((text) => h("th", {}, text)))), h("tbody", {}, rows)));
const name = (question) => h("td", {}, h("a", { href: address(question) }, question.title), h("small.quiet", {}, ` ${question.notebook}`));
const mean = (question) => h("td", {}, question.mean === null ? "–" : figure(question.mean, 1), h("span.quiet", {}, ` / ${figure(question.points)}`));

export async function showOverview() {
  const { questions, students, ungraded, links, log } = await get("overview");
  const written = questions.filter((question) => question.is_manual);
  const left = written.reduce((sum, question) => sum + question.open, 0);
  const first = written.find((question) => question.open > question.flagged);
  const focused = document.activeElement.id;
  fill($("#place"));
  fill($("#saving"));
  $("#desk").hidden = true;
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
  (document.getElementById(focused) ?? $("#start"))?.focus();
  if (!$("#overview").contains(document.activeElement)) $("#start")?.focus();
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
      h("td", {}, question.flagged > 0 && h("a.flag", { href: address(question, "", "flagged") }, count(question.flagged, "question"))),
      isInstructor && h("td", {}, wording([question], `wording-${place}`)));
  const last = isInstructor ? [wording(questions, "wording", "Wording in feedback")] : [];
  return table(["Question", "Marked", "Mean", "For the instructor", ...last], questions.map(row));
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
        question.flagged > 0 && h("a.flag", { href: address(question, "", "flagged") }, count(question.flagged, "question"))));
  const open = questions.some((question) => question.open || question.flagged);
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
