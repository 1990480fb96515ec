// An episode's calls and turns. `search` is what the reader is looking for in them.
const ORIGIN = { failure: "injected failure", distractor: "distractor tool", unknown: "no such tool" };
const ROLES = { tools: "Tool definitions", system: "System", user: "User", assistant: "Assistant", tool: "Tool result" };
const CUT = "[Cut from this report, for its size. The tables hold the whole text.]";

function textView(selector, number, search) {
  const element = make(selector);
  for (const stretch of stretches(number)) {
    if (stretch === null) element.append(make("span.cut", CUT));
    else for (const node of marked(stretch, search.needle)) element.append(node);
  }
  return element;
}

function folded(title, detail, ...body) {
  return make("details", make("summary", title, " ", make("span.small", detail)), ...body);
}

function preview(number) {
  const letters = [...textAt(number).slice(0, 200)];
  return letters.length > 80 ? `${letters.slice(0, 80).join("")}…` : letters.join("");
}

// A published call of a tool that does not exist has no name.
const isToolCall = (call) => "ok" in call || "tool" in call;

function troublesOf(call) {
  if (isToolCall(call)) return [ORIGIN[call.origin] ?? (call.ok === false && "failed")];
  return [call.cut_short && "cut short", call.failure];
}

// Says for a closed fold whether these texts hold what is looked for. Of a cut one, it cannot say no.
function finding(place, numbers, search, saysNo = false) {
  if (search.needle && numbers.some(search.inText)) return make("span.found.yes", `in the ${place}`);
  const doubt = search.needle ? `may be in the cut ${place}` : `${place} cut from this report`;
  if (numbers.some(isCut)) return make("span.found.unsure", doubt);
  return saysNo && search.needle && make("span.found", `not in the ${place}`);
}

function withFindings(fold, ...findings) {
  for (const found of findings) if (found) fold.firstChild.append(" ", found);
  return fold;
}

function messageView([role, text], search) {
  const [title, body] = [Object.hasOwn(ROLES, role) ? ROLES[role] : role, textView("pre", text, search)];
  if (role !== "tools") return make("div.message", make("span.small", title), body);
  const fold = Object.assign(folded(title, "", body), { className: "definitions" });
  return withFindings(fold, finding("definitions", [text], search));
}

function requestView(episode, call, search) {
  if (!call.added) return [make("h6", "Sent"), make("p.small", data.no_request)];
  const added = call.added.map((message) => messageView(message, search));
  if (!call.kept) return [make("h6", "Sent: the whole request"), ...added];
  const earlier = episode.calls.findIndex((other) => other.step === call.after) + 1;
  const first = call.kept === 1 ? "message" : `${call.kept} messages`;
  const shared = `the first ${first} of ${earlier ? `call ${earlier}` : "another call"}`;
  const heading = make("h6", `Sent: ${shared}, ${added.length ? "and then" : "and no more"}`);
  const messages = wholeRequest(episode, call);
  if (!messages) return [heading, ...added, make("p.small", "The earlier part of this request was not recorded.")];
  // Built on demand, since the whole requests of an episode grow with the square of its length.
  const all = folded("The whole request", counted(messages.length, "message"));
  all.classList.add("whole");
  all.addEventListener("toggle", () => all.append(...messages.map((one) => messageView(one, search))), { once: true });
  return [heading, ...added, all];
}

function modelCallView(episode, call, number, search) {
  const tokens = "tokens_in" in call && `${whole(call.tokens_in)} in, ${whole(call.tokens_out ?? 0)} out`;
  const cached = call.tokens_cached > 0 && `${whole(call.tokens_cached)} cached`;
  const detail = dotted(call.model, tokens, cached, call.tokens_estimated && "estimated", ...troublesOf(call));
  const replies = [call.reply, call.requested_tools].filter(textAt);
  const nothing = make("p.small", "reply" in call ? "The reply was empty." : "The reply is not included.");
  const body = [
    ...requestView(episode, call, search),
    make("h6", "Reply"),
    ...(replies.length ? replies.map((text) => textView("pre", text, search)) : [nothing]),
  ];
  const messages = wholeRequest(episode, call);
  const sent = (messages ?? call.added ?? []).map(([, text]) => text);
  const unknown = !messages && search.needle && make("span.found.unsure", "request not known");
  return withFindings(
    folded(`${number}. ${dotted("model", call.node)}`, detail, ...body),
    finding("request", sent, search, Boolean(messages)) || unknown,
    finding("reply", replies, search),
  );
}

function toolCallView(call, number, search) {
  const long = preview(call.args) !== textAt(call.args);
  const args = long ? [make("h6", "Arguments"), textView("pre", call.args, search)] : [];
  const result =
    "result" in call ? textView("pre", call.result, search) : make("p.small", "The result is not included.");
  const detail = dotted(call.node, preview(call.args), ...troublesOf(call));
  return withFindings(
    folded(`${number}. ${call.tool ?? "tool"}`, detail, ...args, make("h6", "Result"), result),
    finding("arguments", [call.args], search),
    finding("result", [call.result], search),
  );
}

function callViews(episode, wanted, search) {
  return (episode.calls ?? []).flatMap((call, index) => {
    if (!wanted(call)) return [];
    return isToolCall(call) ? toolCallView(call, index + 1, search) : modelCallView(episode, call, index + 1, search);
  });
}

const hasState = (turn) => "state" in turn && textAt(turn.state) !== "null";

function turnView(episode, turn, index, search) {
  function line(who, name) {
    const said = textView("p.said", turn[name], search);
    said.prepend(make("b", `${who}: `));
    if (!textAt(turn[name])) said.append(make("span.small", name in turn ? "(nothing)" : "(not included)"));
    return said;
  }
  const change = index > 0 && (episode.turns[index - 1].state === turn.state ? "unchanged" : "changed");
  const state = () => folded("State", dotted(change, preview(turn.state)), textView("pre", turn.state, search));
  return make(
    "div.turn",
    make("h5", `Turn ${index + 1}`),
    line(turn.simulated ? "Simulated user" : "User", "user"),
    ...callViews(episode, (call) => call.turn === turn.turn, search),
    line("Design", "answer"),
    hasState(turn) && withFindings(state(), finding("state", [turn.state], search)),
  );
}

// A single turn that only repeats the question and the answer is not shown as a conversation.
function courseView(question, episode, search) {
  const adds = (turn, index) =>
    index > 0 ||
    hasState(turn) ||
    ("user" in turn && turn.user !== question.text) ||
    ("answer" in turn && turn.answer !== episode.answer);
  const turns = episode.turns?.some(adds) ? episode.turns : [];
  const rest = callViews(episode, (call) => !turns.some((turn) => turn.turn === call.turn), search);
  return [
    ...turns.map((turn, index) => turnView(episode, turn, index, search)),
    rest.length > 0 && make("h5", turns.length ? "Other calls" : "Calls"),
    ...rest,
  ];
}
