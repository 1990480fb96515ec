"use strict";
{% include "episode.js" %}

const PAGE = 15;
const form = byId("filters");
const dialog = byId("question");
const field = (name) => form.elements.namedItem(name);
const distinct = (values) => [...new Set(values)].filter((value) => value !== undefined);
const counted = (n, noun) => `${whole(n)} ${noun}${n === 1 ? "" : "s"}`;
const groupOf = (question) => `${question.split} / ${question.condition}`;
const groups = distinct(data.questions.map(groupOf));
let page = 0;

function offer(name, values, blank = "All") {
  field(name).append(new Option(blank, ""), ...values.map((value) => new Option(value, value)));
  field(name).parentElement.hidden = values.length < (name === "kind" ? 1 : 2);
}

function mentions(question, episode, needle) {
  const calls = (episode.calls ?? []).flatMap((call) => [call.reply, call.args, call.result]);
  const texts = [question.text, episode.answer, ...calls].map(textAt);
  return [question.question_id, ...texts].some((text) => text.toLowerCase().includes(needle));
}

// Repeats are averaged, as in the statistics. NaN where the design has no episode.
function meanScore(question, design) {
  const own = question.episodes.filter((episode) => episode.design === design);
  return own.reduce((sum, episode) => sum + episode.score, 0) / own.length;
}

function matches() {
  const wanted = Object.fromEntries(new FormData(form));
  const needle = wanted.text.trim().toLowerCase();
  const fits = (name, value) => !wanted[name] || wanted[name] === value;
  const versus = wanted.a && wanted.b;
  const lead = (question) => meanScore(question, wanted.a) - meanScore(question, wanted.b);
  const found = data.questions
    .filter((q) => fits("group", groupOf(q)) && fits("type", q.type) && fits("language", q.language))
    .filter((q) => !versus || Math.abs(lead(q)) > 1e-9)
    .map((question) => ({
      question,
      episodes: question.episodes.filter(
        (e) =>
          (!versus || e.design === wanted.a || e.design === wanted.b) &&
          fits("design", e.design) &&
          fits("outcome", outcomeOf(e)) &&
          fits("kind", e.error_kind) &&
          (!needle || mentions(question, e, needle)),
      ),
    }))
    .filter(({ episodes }) => episodes.length);
  const episodes = found.reduce((sum, match) => sum + match.episodes.length, 0);
  let tally = `${counted(episodes, "episode")} on ${counted(found.length, "question")}`;
  if (versus && found.length) {
    const ahead = found.filter(({ question }) => lead(question) > 0).length;
    tally += `: ${wanted.a} did better on ${whole(ahead)}, ${wanted.b} on ${whole(found.length - ahead)}`;
  }
  return { found, tally };
}

function listItem({ question, episodes }) {
  const chips = episodes.map((episode) => {
    const label = `${episode.correct ? "✓" : "✗"} ${nameOf(question, episode)}`;
    const chip = make(`a.chip.${outcomeOf(episode)}`, label);
    return Object.assign(chip, { href: linkTo(question, episode), title: episode.error_kind ?? outcomeOf(episode) });
  });
  const group = groups.length > 1 && groupOf(question);
  return make(
    "li",
    make("p.small", dotted(question.question_id, question.type, question.language, group)),
    textAt(question.text) && make("p.asked", textAt(question.text)),
    make("div.chips", ...chips),
  );
}

function list(turnTo = 0) {
  const { found, tally } = matches();
  const pages = Math.ceil(found.length / PAGE);
  page = turnTo;
  byId("count").textContent = tally;
  byId("questions").replaceChildren(...found.slice(page * PAGE, (page + 1) * PAGE).map(listItem));
  byId("pager").hidden = pages < 2;
  byId("page").textContent = `Page ${page + 1} of ${pages}`;
  byId("earlier").disabled = page === 0;
  byId("later").disabled = page + 1 >= pages;
}

function follow() {
  for (const question of location.hash.startsWith("#episode=") ? data.questions : []) {
    const linked = question.episodes.find((episode) => linkTo(question, episode) === location.hash);
    if (!linked) continue;
    const first = [field("a").value, field("b").value];
    byId("question-title").textContent = dotted(question.question_id, groupOf(question));
    byId("question-body").replaceChildren(...questionView(question, linked, first));
    if (!dialog.open) dialog.showModal();
    dialog.scrollTop = 0;
    const card = dialog.querySelector("[aria-current]");
    if (card.getBoundingClientRect().top > innerHeight * 0.7) card.scrollIntoView();
    return;
  }
  dialog.close();
  if (location.hash.startsWith("#episode=")) {
    byId("count").textContent = "The linked episode is not in this report.";
    byId("episodes").scrollIntoView();
  }
}

const everyEpisode = data.questions.flatMap((question) => question.episodes);
offer("group", groups);
offer("design", [...colours.keys()]);
offer("outcome", ["correct", "wrong"]);
offer("kind", distinct(everyEpisode.map((episode) => episode.error_kind)).sort());
offer("type", distinct(data.questions.map((question) => question.type)).sort());
offer("language", distinct(data.questions.map((question) => question.language)).sort());
offer("a", [...colours.keys()], "design A");
offer("b", [...colours.keys()], "design B");
if (groups.length > 1) field("group").options[1].defaultSelected = true;

form.addEventListener("input", () => list());
form.addEventListener("submit", (event) => event.preventDefault());
// The fields are cleared only after this event.
form.addEventListener("reset", () => setTimeout(list));
byId("earlier").addEventListener("click", () => list(page - 1));
byId("later").addEventListener("click", () => list(page + 1));
byId("close").addEventListener("click", () => dialog.close());
// The close event comes late, so the address is cleared as soon as the dialog is, or the same link would not reopen it.
new MutationObserver(() => {
  const stale = !dialog.open && location.hash === dialog.querySelector("[aria-current] a")?.getAttribute("href");
  if (stale) history.replaceState(null, "", "#episodes");
}).observe(dialog, { attributeFilter: ["open"] });
addEventListener("hashchange", follow);
list();
follow();
