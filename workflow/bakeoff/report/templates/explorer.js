"use strict";
{% for part in ["data", "address", "search", "calls", "episode", "list", "dialog"] %}
{% include part ~ ".js" %}

{% endfor %}
// Keeps the boxes, the list, the dialog and the address in step.
// A history entry's state is null until it has been shown. Then it has the view's `query`, for an address elsewhere
// in the report, and `fromList` if its episode was opened from the entry before it.
const form = byId("filters");
const contentsLink = document.querySelector('nav a[href="#episodes"]');
const everyEpisode = data.questions.flatMap((question) => question.episodes);
const designs = [...colours.keys()];
const met = new Set([...data.health.map((row) => row.kind), ...everyEpisode.flatMap((episode) => episode.health ?? [])]);
const ifAny = (outcome) => (everyEpisode.some((episode) => outcomeOf(episode) === outcome) ? [outcome] : []);
const CHOICES = {
  group: groups,
  design: designs,
  outcome: ["correct", ...ifAny("partial"), "wrong", ...ifAny("ungraded"), ...(everyEpisode.some(isOverruled) ? ["overruled"] : [])],
  kind: distinct(everyEpisode.map((episode) => episode.error_kind)).sort(),
  health: [...mishaps.keys()].filter((kind) => met.has(kind)),
  type: distinct(data.questions.map((question) => question.type)).sort(new Intl.Collator("en", { numeric: true }).compare),
  language: distinct(data.questions.map((question) => question.language)).sort(),
  a: designs,
  b: designs,
};
let [view, page, leaving] = [undefined, 1, false];

// A value that only the address has is offered too, so that no filter is at work unseen.
function fillBoxes() {
  for (const [name, values] of Object.entries(CHOICES)) {
    const [box, blank] = [form.elements.namedItem(name), { a: "design A", b: "design B" }[name] ?? "All"];
    const offered = distinct([...values, view[name] || undefined]);
    box.replaceChildren(new Option(blank, ""), ...offered.map((value) => new Option(value, value)));
    box.value = view[name];
    box.parentElement.hidden = !view[name] && values.length < (["kind", "health"].includes(name) ? 1 : 2);
  }
  byId("versus").hidden = designs.length < 2 && !view.a && !view.b;
  byId("filter-text").value = view.text;
}

function setView(next) {
  view = next;
  page = showList(view);
  contentsLink?.setAttribute("href", addressOf(view));
}

function change(next) {
  setView(next);
  history.replaceState({ query: queryOf(view) }, "", addressOf(view));
}

function goTo(element) {
  element.scrollIntoView();
  element.focus({ preventScroll: true });
}

function follow() {
  const [address, isNew] = [readAddress(), history.state === null];
  const next = address?.view ?? (isNew && view ? view : viewOf(history.state?.query));
  // An unchanged list is left alone, so that the focus can return to the link that opened the dialog.
  if (!view || queryOf(next) !== queryOf(view)) setView(next);
  fillBoxes();
  leaving = false;
  history.replaceState({ ...history.state, query: queryOf(view) }, "");

  const linked = address?.key !== undefined && episodeAt(address.key);
  byId("lost").hidden = address?.key === undefined || Boolean(linked);
  if (!linked) dialog.close();
  if (address && isNew && !dialog.open) goTo(byId("episodes"));
  if (linked) showQuestion(linked, view);
}

// Closing undoes the step that opened the dialog. An episode that was reached by its own link has no such step.
function leave() {
  if (leaving || readAddress()?.key === undefined) return;
  leaving = true;
  if (history.state?.fromList) return history.back();
  history.replaceState(null, "", addressOf(view));
  follow();
}

function turnPage(by) {
  change({ ...view, page: page + by > 1 ? `${page + by}` : "" });
  byId("tally").scrollIntoView();
  byId("questions").focus({ preventScroll: true });
}

document.addEventListener("click", (event) => {
  const link = event.target.closest('a[href^="#episode"]');
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  if (dialog.open) history.replaceState(history.state, "", link.hash);
  else if (link.hash.startsWith("#episode=")) history.pushState({ fromList: true }, "", link.hash);
  else history[link.hash === location.hash ? "replaceState" : "pushState"](null, "", link.hash);
  follow();
});
form.addEventListener("input", ({ target }) => {
  byId("lost").hidden = true;
  change({ ...view, [target.name]: target.value, page: "" });
});
form.addEventListener("submit", (event) => event.preventDefault());
byId("clear").addEventListener("click", () => {
  change(viewOf(""));
  follow();
});
byId("earlier").addEventListener("click", () => turnPage(-1));
byId("later").addEventListener("click", () => turnPage(1));
byId("close").addEventListener("click", leave);
dialog.addEventListener("cancel", (event) => {
  event.preventDefault();
  leave();
});
// A browser may close the dialog without asking.
dialog.addEventListener("close", () => !dialog.open && byId("lost").hidden && leave());
addEventListener("popstate", follow);
// A browser may put back what the boxes last held, after this script has run.
addEventListener("pageshow", fillBoxes);
byId("lost").append(data.cut_down ? " The explorer is cut down; the tables hold every episode." : "");
follow();
