// Recorded text reaches the page only as text nodes, never as HTML.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const colours = new Map(data.colours);
const kinds = new Map(data.kinds);
const ORIGIN = { failure: "injected failure", distractor: "distractor tool", unknown: "no such tool" };

const textAt = (number) => data.texts[number] ?? "";
const whole = (n) => Math.round(n).toLocaleString("en");
const dotted = (...parts) => parts.filter(Boolean).join(" · ");
const outcomeOf = (episode) => (episode.correct ? "correct" : "wrong");

function make(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  element.append(...children.filter(Boolean));
  return element;
}

function linkTo(question, episode) {
  const key = [question.split, question.condition, episode.design, question.question_id, episode.repeat];
  return `#episode=${key.map(encodeURIComponent).join("/")}`;
}

function nameOf(question, episode) {
  const repeated = question.episodes.some((other) => other.repeat !== episode.repeat);
  return repeated ? `${episode.design} #${episode.repeat}` : episode.design;
}

function folded(title, detail, ...body) {
  return make("details", make("summary", title, " ", make("span.small", detail)), ...body);
}

function sourceView(source) {
  if (!("text" in source)) return make("p", source.name, " ", make("span.small", source.detail));
  return folded(source.name, source.detail, make("p.said", textAt(source.text)));
}

function turnView(turn) {
  const line = (who, text) => make("p.said", make("b", `${who}: `), textAt(text) || "(no reply)");
  return make(
    "div",
    "user" in turn && line(turn.simulated ? "Simulated user" : "User", turn.user),
    line("Design", turn.answer),
    "state" in turn && textAt(turn.state) !== "null" && folded("State", "", make("pre", textAt(turn.state))),
  );
}

function callView(call, index) {
  const block = (name) => textAt(call[name]) && make("pre", textAt(call[name]));
  if ("tool" in call) {
    const long = textAt(call.args).length > 120;
    const args = long ? `${textAt(call.args).slice(0, 80)}…` : textAt(call.args);
    const detail = dotted(args, ORIGIN[call.origin] ?? (!call.ok && "failed"));
    const result = "result" in call ? block("result") : make("p.small", "The result is not included.");
    return folded(`${index + 1}. ${call.tool}`, detail, long && block("args"), result);
  }
  const tokens = "tokens_in" in call && `${whole(call.tokens_in)} in, ${whole(call.tokens_out ?? 0)} out`;
  const cached = call.tokens_cached > 0 && `${whole(call.tokens_cached)} cached`;
  const detail = dotted(call.model, tokens, cached, call.tokens_estimated && "estimated", call.cut_short && "cut short", call.failure);
  const body = [block("reply"), block("requested_tools")].filter(Boolean);
  const title = `${index + 1}. ${dotted("model", call.node)}`;
  return folded(title, detail, ...(body.length ? body : [make("p.small", "The reply was empty.")]));
}

function episodeView(question, episode, linked) {
  const dot = make("i.dot");
  dot.style.background = colours.get(episode.design);
  const link = Object.assign(make("a", dot, nameOf(question, episode)), {
    href: linkTo(question, episode),
    title: "Link to this episode",
  });
  const flag = (name, label = name) => name in episode && (episode[name] ? label : `not ${label}`);
  const facts = dotted(
    "tokens" in episode && `${episode.tokens_estimated ? "about " : ""}${whole(episode.tokens)} tokens`,
    "seconds" in episode && `${episode.seconds.toFixed(1)} s`,
    episode.status !== "answered" && episode.status,
    episode.error,
    episode.correct && flag("grounded"),
    episode.correct && flag("precise"),
    flag("exact_match", "an exact match"),
    "f1" in episode && `F1 ${episode.f1.toFixed(2)}`,
    ...(episode.metrics ?? []).map(([name, value]) => `${name} ${value === +value ? +value.toFixed(3) : value}`),
  );
  const part = (title, items) => (items?.length ? [make("h5", title), ...items] : []);
  const kind = episode.error_kind;
  const card = make(
    "article.episode",
    make("h4", link, make(`span.chip.${outcomeOf(episode)}`, outcomeOf(episode))),
    make("p.small", facts),
    kind && kind !== "unexplained" && make("p", make("b", kind), kinds.has(kind) && `: ${kinds.get(kind)}`),
    ...part("Answer", textAt(episode.answer) && [make("p.said.answer", textAt(episode.answer))]),
    ...part("Extracted", episode.extracted && [make("p.said", episode.extracted)]),
    ...part("Conversation", episode.turns?.map(turnView)),
    ...(episode.sources ?? []).flatMap(([heading, sources]) => part(heading, sources.map(sourceView))),
    ...part("Findings", episode.findings?.map((finding) => make("p", finding))),
    ...part("Calls", episode.calls?.map(callView)),
  );
  if (episode === linked) card.setAttribute("aria-current", "true");
  return card;
}

// The designs named in `first` stand next to each other, before the rest.
function questionView(question, linked, first) {
  const ordered = [...question.episodes].sort((a, b) => first.includes(b.design) - first.includes(a.design));
  return [
    make("p.said", textAt(question.text)),
    question.gold && make("p", make("b", "Gold: "), question.gold.join(" or ")),
    make("div.sides", ...ordered.map((episode) => episodeView(question, episode, linked))),
  ].filter(Boolean);
}
