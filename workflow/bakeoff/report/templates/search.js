// Finding text, whatever its case and width. Upper case comes last, since it has one form each of sigma and sharp s.
const fold = (text) => text.normalize("NFKC").toLowerCase().toUpperCase();
const toolNames = data.tools.map(fold).sort((a, b) => b.length - a.length);

function remembered(compute) {
  const known = new Map();
  return (key) => (known.has(key) ? known : known.set(key, compute(key))).get(key);
}

// A number is found only whole: 360 is not in 3600, 1,360, 0.360 or 360.5, but it is in 360.0.
function patternOf(needle) {
  const before = /^\d{3}(?!\d)/.test(needle) ? "(?<!\\d[.,]?)" : /^\d/.test(needle) ? "(?<!\\d\\.?)" : "";
  const after = /\d$/.test(needle) ? "(?!\\d|\\.0*[1-9]|,\\d{3}(?!\\d))" : "";
  return new RegExp(before + needle.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&") + after, "g");
}

const foldedAt = remembered((number) => fold(textAt(number)));

// What a card shows, less its counts of tokens and seconds: words, and the numbers of texts.
const contentsOf = remembered((episode) => {
  const { calls = [], turns = [], findings = [], health = [] } = episode;
  const sources = (episode.sources ?? []).flatMap(([, listed]) => listed);
  const words = [
    ...[episode.design, outcomeOf(episode), scoreOf(episode), episode.extracted, ...factsOf(episode)],
    ...(kindOf(episode) ?? []),
    ...findings,
    ...health.flatMap((kind) => [kind, mishaps.get(kind)]),
    ...calls.flatMap((call) => [call.tool, call.node, call.model, ...troublesOf(call)]),
    ...[...sources, ...(episode.differences ?? [])].flatMap((source) => [source.name, source.detail]),
  ];
  return {
    words: fold(words.filter(Boolean).join("\n")),
    texts: distinct([
      episode.answer,
      episode.reason,
      ...calls.flatMap((call) => [call.reply, call.requested_tools, call.args, call.result]),
      ...turns.flatMap((turn) => [turn.user, turn.answer, turn.state]),
      ...sources.map((source) => source.text),
    ]),
    sent: distinct(calls.flatMap((call) => (call.added ?? []).map(([, text]) => text))),
  };
});

const askedOf = remembered((question) => {
  const { question_id, type, language, text, gold = [] } = question;
  return fold([question_id, type, language, textAt(text), ...gold].join("\n"));
});

// Each distinct text is searched once, however many episodes show it.
function searchFor(text) {
  const needle = fold(text).trim();
  const pattern = patternOf(needle);
  const holds = (folded) => folded.includes(needle) && folded.search(pattern) >= 0;
  const inText = remembered((number) => holds(foldedAt(number)));
  // A request names every tool on offer, which says nothing of what the design did.
  const names = toolNames.filter((name) => name.includes(needle));
  const withoutNames = (number) => names.reduce((rest, name) => rest.replaceAll(name, "\n"), foldedAt(number));
  const inRequest = remembered((number) => inText(number) && holds(withoutNames(number)));
  function inEpisode(question, episode) {
    const { words, texts, sent } = contentsOf(episode);
    return holds(askedOf(question)) || holds(words) || texts.some(inText) || sent.some(inRequest);
  }
  return { needle, inText, inEpisode, isTool: names.includes(needle) };
}

// The text as nodes, with each match in a <mark>. Folding can change lengths, so places are kept by character.
function marked(text, needle) {
  if (!needle || !fold(text).includes(needle)) return [text];
  const [starts, ends, nodes] = [[], [], []];
  let [folded, done] = ["", 0];
  for (const { 0: character, index } of text.matchAll(/.[\p{M}\uff9e\uff9f]*/gsu)) {
    folded += fold(character);
    while (starts.length < folded.length) {
      starts.push(index);
      ends.push(index + character.length);
    }
  }
  for (const { index: at } of folded.matchAll(patternOf(needle))) {
    const [start, end] = [Math.max(starts[at], done), ends[at + needle.length - 1]];
    nodes.push(text.slice(done, start), make("mark", text.slice(start, end)));
    done = end;
  }
  return [...nodes, text.slice(done)];
}
