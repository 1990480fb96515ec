// The dialog that shows one question.
const dialog = byId("question");
// "Expand all" leaves closed what every call repeats.
const folds = () => [...dialog.querySelectorAll(".episode details:not(.whole, .definitions)")];
let opened;

function drawQuestion() {
  const { question, episode, view } = opened;
  byId("question-body").replaceChildren(questionView(question, episode, view, searchFor(byId("find").value)));
}

function labelExpand() {
  byId("expand").hidden = !folds().length;
  byId("expand").textContent = folds().every((fold) => fold.open) ? "Collapse all" : "Expand all";
}

// Drawn again, with what was open still open, and the reader at the same place.
function redrawQuestion() {
  const body = byId("question-body");
  const all = () => [...body.querySelectorAll("details:not(.whole details)")];
  const [top, wasOpen] = [body.scrollTop, all().map((fold) => fold.open)];
  drawQuestion();
  all().forEach((fold, index) => (fold.open = wasOpen[index]));
  body.scrollTop = top;
}

function showQuestion({ question, episode }, view) {
  const stays = dialog.open && opened.question === question && queryOf(opened.view) === queryOf(view);
  opened = { question, episode, view };
  if (stays) {
    redrawQuestion();
    return dialog.querySelector("[aria-current] a").focus({ preventScroll: true });
  }
  byId("question-title").textContent = dotted(question.question_id, groupOf(question));
  byId("find").value = view.text;
  drawQuestion();
  labelExpand();
  if (!dialog.open) dialog.showModal();
  // With the focus there, the arrow keys scroll the cards.
  byId("question-body").focus();
  byId("question-body").scrollTop = 0;
  const card = dialog.querySelector("[aria-current]");
  if (card.getBoundingClientRect().top > innerHeight * 0.7) card.scrollIntoView();
}

// The first block in sight stays where it is. Cards side by side grow unevenly, so the linked one decides.
function keepingPlace(change) {
  const body = byId("question-body");
  const { top, bottom } = body.getBoundingClientRect();
  const edge = top + dialog.querySelector(".episode h4").offsetHeight;
  const box = (block) => block.getBoundingClientRect();
  const blocks = [...body.querySelectorAll(":is(.episode, .turn) > :not(h4, .turn)")].filter(
    (block) => block.checkVisibility() && box(block).bottom > edge && box(block).top < bottom,
  );
  const anchor = blocks.find((block) => block.closest("[aria-current]")) ?? blocks[0];
  const was = anchor && box(anchor).top;
  change();
  if (!anchor) return;
  // A block that was read in its middle, and is now folded, would end above the edge.
  body.scrollTop += box(anchor).top - (was + box(anchor).height > edge ? was : edge);
}

byId("find").addEventListener("input", redrawQuestion);
byId("expand").addEventListener("click", () => {
  const open = !folds().every((fold) => fold.open);
  keepingPlace(() => folds().forEach((fold) => (fold.open = open)));
  labelExpand();
});
// This event does not bubble, so it is caught on its way down. Many folds may turn at once.
let relabel;
dialog.addEventListener("toggle", () => {
  cancelAnimationFrame(relabel);
  relabel = requestAnimationFrame(labelExpand);
}, true);
