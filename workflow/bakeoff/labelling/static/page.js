// The server holds every grade, so this shows only what was saved. All text goes in as text, never as markup.
const $ = (id) => document.getElementById(id);
const aside = document.querySelector("aside"), wide = matchMedia("(min-width: 55rem)");
const KEYS = { p: "pass", f: "fail", u: "undo", m: "more" };
// Undo takes back this tab's own grades first, whatever another tab has done since.
const given = [];
// Nobody reads an answer sooner: such a grade is the second half of a double click, or a key that bounced.
const SOONEST_MS = 250;
let view, shownAt, busy = false, pastGoal = false;

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

const text = (tag, content, more = "") => Object.assign(element(tag, `text ${more}`, content), { dir: "auto" });

function card({ id, messages, grade }, place, all) {
  const word = grade ? "pass" : "fail";
  const title = element("h2", "", `Answer ${place + 1} of ${all.length}`, grade === null ? "" : element("span", word, word));
  const turns = messages.flatMap((message, turn) => [
    messages.length > 1 ? element("p", "speaker", turn % 2 ? "User" : "Assistant") : "",
    text("p", message, turn % 2 ? "user" : ""),
  ]);
  const made = element("li", "", title, ...turns);
  if (id === view.at) made.setAttribute("aria-current", "true");
  else made.onclick = () => getSelection().isCollapsed && ask(`view?at=${id}`);
  return made;
}

function show(next, chosen) {
  const sameQuestion = view?.answers?.[0].id === next.answers?.[0].id;
  view = next;
  shownAt = Date.now();
  const resting = !view.at || (view.labelled >= view.goal && !pastGoal && !chosen);
  const goal = view.labelled >= view.goal && pastGoal ? view.items : Math.max(view.goal, view.labelled);
  $("study").textContent = view.study;
  $("count").textContent = `${view.labelled} of ${goal} items`;
  Object.assign($("progress"), { max: goal, value: view.labelled });
  $("work").hidden = $("pass").disabled = $("fail").disabled = resting;
  $("rest").hidden = !resting;
  $("more").hidden = $("more").disabled = !resting || !view.at;
  $("undo").disabled = !view.last;
  $("reached").textContent = view.at ? `${view.labelled} items are labelled: enough for now` : "Every answer has a grade";
  if (resting) return;
  $("question").textContent = view.question;
  $("rubric").textContent = view.rubric;
  $("golds").hidden = !view.gold.length;
  $("gold-title").textContent = view.gold.length > 1 ? "Gold answers" : "Gold answer";
  $("gold").replaceChildren(...view.gold.map((gold) => text("li", gold)));
  $("answers").replaceChildren(...view.answers.map(card));
  const current = document.querySelector("[aria-current]");
  if (!sameQuestion) for (const part of [window, aside]) part.scrollTo(0, 0);
  if (sameQuestion || current.previousSibling) {
    // On a narrow screen the question stays above the answers.
    const covered = wide.matches ? 0 : aside.offsetHeight;
    current.style.scrollMarginTop = `${covered}px`;
    current.scrollIntoView({ block: current.offsetHeight + covered > innerHeight - 180 ? "start" : "nearest" });
  }
}

// A key that is pressed before the next answer is on the screen would grade it unseen, so it is dropped.
async function ask(path, sent) {
  if (busy) return;
  document.body.ariaBusy = busy = true;
  try {
    const response = await fetch(path, sent && { method: "POST", body: JSON.stringify(sent) }).catch(() => {
      throw new Error("`bakeoff label` has ended. Start it again, and open the address that it prints.");
    });
    if (!response.ok) throw new Error(await response.text());
    if (sent?.grade === null) given.pop();
    else if (sent) given.push(sent.id);
    show(await response.json(), path.includes("?") || sent?.grade === null);
    $("saved").textContent = !sent ? "" : sent.grade === null ? "Taken back" : `Saved: ${sent.grade ? "pass" : "fail"}`;
    $("fault").hidden = true;
  } catch (error) {
    $("saved").textContent = "";
    Object.assign($("fault"), { hidden: false, textContent: `${sent ? "Not saved. " : ""}${error.message}` });
  } finally {
    document.body.ariaBusy = busy = false;
  }
}

function give(grade) {
  if (Math.abs(Date.now() - shownAt) >= SOONEST_MS) ask("grade", { id: view.at, grade });
}

$("pass").onclick = () => give(true);
$("fail").onclick = () => give(false);
$("undo").onclick = () => ask("grade", { id: given.at(-1) ?? view.last, grade: null });
$("more").onclick = () => { pastGoal = true; show(view); };
// Or the space bar, pressed to scroll, would give the same grade again.
addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur());
addEventListener("keydown", (event) => {
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const button = KEYS[event.key.toLowerCase()];
  if (button) $(button).click();
});
$("rules").open = wide.matches;
ask("view");
