// The report's data, and what follows from it. Recorded text reaches the page only as text nodes, never as HTML.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const colours = new Map(data.colours);
const kinds = new Map(data.kinds);
const mishaps = new Map(data.mishaps);

const whole = (n) => Math.round(n).toLocaleString("en");
const counted = (n, noun) => `${whole(n)} ${noun}${n === 1 ? "" : "s"}`;
const dotted = (...parts) => parts.filter(Boolean).join(" · ");
const distinct = (values) => [...new Set(values)].filter((value) => value !== undefined);
const groupOf = (row) => `${row.split} / ${row.condition}`;
const groups = data.groups.map(groupOf);

function make(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const child of children) if (child) element.append(child);
  return element;
}

// The stretches of a text, with null wherever something is cut. report/explorer.py stores them.
function stretches(number) {
  const text = data.texts[number] ?? "";
  return Array.isArray(text) ? text.map((span) => span && data.pieces.slice(...span).join("")) : [text];
}
const textAt = (number) => stretches(number).map((stretch) => stretch ?? " […] ").join("");
const isCut = (number) => Array.isArray(data.texts[number]) && data.texts[number].includes(null);

// Every message of a call's request, as [role, text]. Undefined where that, or one that it continues, is not recorded.
function wholeRequest(episode, call) {
  const parts = [];
  let wanted = Infinity;
  while (call?.added) {
    const { kept = 0, after, step } = call;
    parts.unshift(call.added.slice(0, Math.max(wanted - kept, 0)));
    wanted = Math.min(wanted, kept);
    if (!wanted) return parts.flat();
    call = episode.calls.find((other) => other.step === after && after < step && other.added);
  }
}

function outcomeOf(episode) {
  if (!("score" in episode)) return "ungraded";
  const share = episode.share ?? episode.score;
  return episode.correct ? "correct" : share > 0 && share < 1 ? "partial" : "wrong";
}

const isOverruled = (episode) => "human" in episode && "score" in episode && Math.abs(episode.human - episode.score) > 0.5;
const labelOf = (episode) => `labelled ${episode.human ? "correct" : "wrong"}`;

// The score or the label, where "correct" or "wrong" does not already give it.
function scoreOf(episode) {
  if (isOverruled(episode)) return labelOf(episode);
  if (!("score" in episode)) return false;
  const share = episode.share ?? episode.score;
  const shown = Number.isInteger(share) ? share : Math.min(Math.max(share, 0.01), 0.99).toFixed(2);
  return share !== +episode.correct && `${data.measure ?? "score"} ${shown}`;
}

function nameOf(question, episode) {
  const repeated = question.episodes.some((other) => other.repeat !== episode.repeat);
  return repeated ? `${episode.design} #${episode.repeat}` : episode.design;
}
