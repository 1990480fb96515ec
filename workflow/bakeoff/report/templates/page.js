// A link to a folded section opens it.
function unfold(address) {
  document.getElementById(address.slice(1))?.querySelector(":scope > .part")?.setAttribute("open", "");
}
document.addEventListener("click", ({ target }) => unfold(target.closest("a")?.hash ?? ""));
addEventListener("hashchange", () => unfold(location.hash));
unfold(location.hash);

// A table that is wider than its place becomes a card for each row, so that no edge cuts a number.
function fitTables(within) {
  const places = [...within.querySelectorAll(".scroll")];
  for (const place of places) place.firstElementChild.classList.remove("cards");
  const wide = places.filter((place) => place.scrollWidth > place.clientWidth);
  for (const place of wide) place.firstElementChild.classList.add("cards");
}
let fittedTo = innerWidth;
fitTables(document);
document.addEventListener("toggle", ({ target }) => target.open && fitTables(target), true);
// A phone also reports a resize whenever its address bar slides away.
addEventListener("resize", () => {
  if (fittedTo !== innerWidth) fitTables(document);
  fittedTo = innerWidth;
});

// For browsers that do not know ::details-content, by which report.css opens the folds on paper.
addEventListener("beforeprint", () => {
  const folded = [...document.querySelectorAll("section:not(#manifest, #episodes) details:not([open])")];
  for (const one of folded) one.open = true;
  addEventListener("afterprint", () => folded.forEach((one) => (one.open = false)), { once: true });
});
