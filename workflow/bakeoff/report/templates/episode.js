// A question with a card for each of its episodes.
function kindOf({ error_kind: kind }) {
  if (kind && kind !== "unexplained") return [kind, kinds.get(kind)];
}

function factsOf(episode) {
  const flag = (name, label = name) => name in episode && (episode[name] ? label : `not ${label}`);
  return [
    episode.status !== "answered" && episode.status,
    episode.error,
    episode.correct && flag("grounded"),
    episode.correct && flag("precise"),
    flag("exact_match", "an exact match"),
    "f1" in episode && `F1 ${episode.f1.toFixed(2)}`,
    ...(episode.metrics ?? []).map(([name, value]) => `${name} ${value === +value ? +value.toFixed(3) : value}`),
  ];
}

function sourceView(source, search) {
  if (!("text" in source)) return make("p", source.name, " ", make("span.small", source.detail));
  const fold = folded(source.name, source.detail, textView("p.said", source.text, search));
  return withFindings(fold, finding("text", [source.text], search));
}

function stderrView(episode, search) {
  const fold = folded("Stderr", "the end of what the agent printed", textView("pre", episode.stderr, search));
  return Object.assign(fold, { open: episode.status === "design_error" });
}

function episodeView(question, episode, view, search) {
  const dot = make("i.dot");
  dot.style.background = colours.get(episode.design);
  const link = Object.assign(make("a", dot, nameOf(question, episode)), {
    href: addressOf(view, keyOf(question, episode)),
    title: "Link to this episode",
  });
  const facts = dotted(
    "tokens" in episode && `${episode.tokens_estimated ? "about " : ""}${whole(episode.tokens)} tokens`,
    "seconds" in episode && `${episode.seconds.toFixed(1)} s`,
    ...factsOf(episode),
  );
  const part = (title, items) => (items?.length ? [make("h5", title), ...items] : []);
  const explained = ([name, meaning]) => make("p", make("b", name), meaning && `: ${meaning}`);
  const outcome = outcomeOf(episode);
  return make(
    "article.episode",
    make("h4", link, make(`span.chip.${outcome}`, dotted(outcome, scoreOf(episode)))),
    make("p.small", facts),
    kindOf(episode) && explained(kindOf(episode)),
    ...part("The last state against the gold", episode.differences?.map((one) => make("p.difference", make("b", one.name), ` ${one.detail}`))),
    ...part("Health", episode.health?.map((kind) => explained([kind, mishaps.get(kind)]))),
    ...part("Answer", textAt(episode.answer) && [textView("p.said.answer", episode.answer, search)]),
    ...part(dotted(`The ${data.grader}'s reason`, episode.graded_by), textAt(episode.reason) && [textView("p.said", episode.reason, search)]),
    ...part("A person's label", "human" in episode && [make("p", episode.human ? "correct" : "wrong")]),
    ...part("Extracted", episode.extracted && [make("p.said", episode.extracted)]),
    ...(episode.sources ?? []).flatMap(([heading, all]) => part(heading, all.map((one) => sourceView(one, search)))),
    ...part("Findings", episode.findings?.map((found) => make("p", found))),
    ...courseView(question, episode, search),
    "stderr" in episode && stderrView(episode, search),
  );
}

// Two chosen designs get a column each, with a row for each repeat. The others are folded away below them.
function questionView(question, linked, view, search) {
  const pair = [view.a, view.b];
  const ran = (design) => question.episodes.some((episode) => episode.design === design);
  function card(episode) {
    const made = episodeView(question, episode, view, search);
    if (episode === linked) made.setAttribute("aria-current", "true");
    return made;
  }
  const asked = [
    textView("p.said", question.text, search),
    question.gold && make("p.said", make("b", "Gold: "), question.gold.join(" or ")),
  ];
  if (view.a === view.b || !pair.every(ran)) {
    return make("div", ...asked, make("div.sides", ...question.episodes.map(card)));
  }

  const side = (episode) => pair.indexOf(episode.design);
  const chosen = question.episodes.filter((episode) => side(episode) >= 0);
  chosen.sort((e, f) => e.repeat - f.repeat || side(e) - side(f));
  const columns = make("div.sides.pair", ...chosen.map(card));
  chosen.forEach((episode, index) => columns.children[index].style.setProperty("--column", side(episode) + 1));
  const others = question.episodes.filter((episode) => side(episode) < 0);
  const names = distinct(others.map((episode) => episode.design)).join(", ");
  const rest = folded("Other designs", names, make("div.sides", ...others.map(card)));
  Object.assign(rest, { className: "others", open: others.includes(linked) });
  return make("div", ...asked, columns, others.length > 0 && rest);
}
