// The address holds the view (filters, pair and page) and any open episode. report/blocks.py writes such addresses too.
//   #episodes?design=react&page=2      #episode=SPLIT/CONDITION/DESIGN/QUESTION/REPEAT?design=react&page=2
const NAMES = ["health", "design", "group", "outcome", "kind", "type", "language", "text", "a", "b", "page"];

// With no query the list is the verdict's split and condition. In a query, what is left out is not filtered.
function viewOf(query) {
  const given = new URLSearchParams(query || (groups.length > 1 ? { group: groups[0] } : ""));
  return Object.fromEntries(NAMES.map((name) => [name, given.get(name) ?? ""]));
}

function queryOf(view) {
  const plain = viewOf("");
  if (NAMES.every((name) => view[name] === plain[name])) return "";
  const query = new URLSearchParams(NAMES.filter((name) => view[name]).map((name) => [name, view[name]]));
  return `${query}`.replaceAll("+", "%20").replaceAll("%2F", "/") || "group=";
}

function keyOf(question, episode) {
  const parts = [question.split, question.condition, episode.design, question.question_id, episode.repeat];
  return parts.map(encodeURIComponent).join("/");
}

function addressOf(view, key) {
  const query = queryOf(view);
  return `${key ? `#episode=${key}` : "#episodes"}${query && `?${query}`}`;
}

// Undefined for an address elsewhere in the report.
function readAddress() {
  const found = location.hash.match(/^#episode(?:s|=([^?]*))(?:\?(.*))?$/);
  return found ? { key: found[1], view: viewOf(found[2]) } : undefined;
}

// Programs that pass a link on differ in which characters they leave encoded.
function episodeAt(key) {
  const plain = (path) => path.split("/").map(decoded).join("\n");
  const wanted = plain(key);
  for (const question of data.questions) {
    const episode = question.episodes.find((one) => plain(keyOf(question, one)) === wanted);
    if (episode) return { question, episode };
  }
}

function decoded(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}
