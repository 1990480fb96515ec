// The list of questions that pass the filters, and why it lacks what it lacks.
const PAGE = 15;
const MARKS = { correct: "✓", partial: "◐", wrong: "✗", ungraded: "?" };
const FILTERS = {
  group: "split and condition", design: "design", outcome: "outcome", kind: "error kind", health: "health",
  type: "type", language: "language", text: "text",
};

// Repeats are averaged, as in the statistics. NaN where a design has no episode.
function lead(question, { a, b }) {
  const [first, second] = [a, b].map((design) => {
    const own = question.episodes.filter((episode) => episode.design === design && "score" in episode);
    return own.reduce((sum, episode) => sum + episode.score, 0) / own.length;
  });
  return first - second;
}

const isVersus = (view) => Boolean(view.a && view.b);
const episodesIn = (found) => found.reduce((sum, match) => sum + match.episodes.length, 0);

function matches(view, search = searchFor(view.text)) {
  const fits = (name, value) => !view[name] || view[name] === value;
  const passes = (question, e) =>
    (!isVersus(view) || e.design === view.a || e.design === view.b) &&
    fits("design", e.design) &&
    (fits("outcome", outcomeOf(e)) || (view.outcome === "overruled" && isOverruled(e))) &&
    fits("kind", e.error_kind) &&
    (!view.health || e.health?.includes(view.health)) &&
    (!view.text || search.inEpisode(question, e));
  return data.questions
    .filter((q) => fits("group", groupOf(q)) && fits("type", q.type) && fits("language", q.language))
    .filter((q) => !isVersus(view) || Math.abs(lead(q, view)) > 1e-9)
    .map((question) => ({ question, episodes: question.episodes.filter((episode) => passes(question, episode)) }))
    .filter(({ episodes }) => episodes.length);
}

function tally(view, found) {
  const size = `${counted(episodesIn(found), "episode")} on ${counted(found.length, "question")}`;
  if (!isVersus(view) || !found.length) return size;
  const ahead = found.filter(({ question }) => lead(question, view) > 0).length;
  return `${size}: ${view.a} did better on ${whole(ahead)}, ${view.b} on ${whole(found.length - ahead)}`;
}

// A warning counts episodes that the list may not hold.
function whyFewerThanCounted({ health, design, group }) {
  const rows = data.health.filter(
    (row) => row.kind === health && (!design || row.design === design) && (!group || groupOf(row) === group),
  );
  const all = rows.reduce((sum, row) => sum + row.episodes, 0);
  const held = all && episodesIn(matches({ health, design, group, text: "" }));
  if (held >= all) return "";
  const here = held ? whole(held) : "none";
  const counts = `The health table counts ${counted(all, "such episode")}, and the explorer holds ${here}.`;
  if (health === "missing" && !held) return `${counts} A missing episode has no outcome, and so no card.`;
  if (data.cut_down) return `${counts} It is cut down, for its size.`;
  return `${counts} The rest have no card: they have no score, or are on questions that some design lacks.`;
}

function whyNoDisagreement(view) {
  if (view.a === view.b) return "Choose two different designs.";
  const shared = data.questions.filter((q) => (!view.group || groupOf(q) === view.group) && !isNaN(lead(q, view)));
  if (!shared.length) return `${view.a} and ${view.b} have no question in common here.`;
  if (shared.some((question) => Math.abs(lead(question, view)) > 1e-9)) return "";
  const questions = counted(shared.length, "question");
  return `${view.a} and ${view.b} never disagree: they score the same on the ${questions} that both ran here.`;
}

function whyFiltered(view, search) {
  const set = Object.keys(FILTERS)
    .filter((name) => view[name])
    .map((name) => [`the ${FILTERS[name]} filter “${view[name]}”`, name]);
  if (isVersus(view)) set.push([`the pair ${view.a} and ${view.b}`, "a"]);
  const freed = set
    .map(([label, name]) => [label, episodesIn(matches({ ...view, [name]: "" }, search))])
    .filter(([, n]) => n);
  if (!freed.length) return `No episode passes ${set.map(([label]) => label).join(" and ")}.`;
  return ["No episode matches.", ...freed.map(([label, n]) => `Without ${label}, ${whole(n)} would.`)].join(" ");
}

function why(view, found, search) {
  const fewer = whyFewerThanCounted(view);
  if (found.length) return fewer;
  if (fewer && !matches({ health: view.health, design: view.design, group: view.group, text: "" }).length) return fewer;
  return [
    fewer,
    (isVersus(view) && whyNoDisagreement(view)) || whyFiltered(view, search),
    search.isTool && "A tool's name does not count where a request only offers the tool.",
    data.cut_down && !fewer && "The explorer is cut down, so an episode that it does not hold may match.",
    view.text && data.texts.some((_, number) => isCut(number)) && "What is cut from long texts is not searched.",
  ].filter(Boolean).join(" ");
}

function listItem({ question, episodes }, view) {
  const chips = episodes.map((episode) => {
    const [outcome, name] = [outcomeOf(episode), dotted(nameOf(question, episode), scoreOf(episode))];
    return Object.assign(make(`a.chip.${outcome}`, `${MARKS[outcome]} ${name}`), {
      href: addressOf(view, keyOf(question, episode)),
      title: dotted(outcome, kindOf(episode)?.[0]),
      ariaLabel: `${name}, ${outcome}, on ${question.question_id}`,
    });
  });
  const group = groups.length > 1 && groupOf(question);
  return make(
    "li",
    make("p.small", dotted(question.question_id, question.type, question.language, group)),
    textAt(question.text) && make("p.asked", textAt(question.text)),
    make("div.chips", ...chips),
  );
}

// Returns the page that is shown, which is the last one if the view's is past it.
function showList(view) {
  const search = searchFor(view.text);
  const found = matches(view, search);
  const pages = Math.ceil(found.length / PAGE);
  const page = Math.max(Math.min(parseInt(view.page) || 1, pages), 1);
  byId("count").textContent = tally(view, found);
  byId("why").textContent = why(view, found, search);
  byId("questions").replaceChildren(...found.slice((page - 1) * PAGE, page * PAGE).map((one) => listItem(one, view)));
  byId("questions").ariaLabel = `Questions, page ${page} of ${pages || 1}`;
  byId("pager").hidden = pages < 2;
  byId("page").textContent = `Page ${page} of ${pages}`;
  byId("earlier").disabled = page === 1;
  byId("later").disabled = page >= pages;
  return page;
}
