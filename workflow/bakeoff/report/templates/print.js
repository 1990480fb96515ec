// For browsers that do not know ::details-content, by which report.css opens the folded tables on paper.
addEventListener("beforeprint", () => {
  const folded = [...document.querySelectorAll("details:not([open])")].filter((one) => one.querySelector("table"));
  for (const one of folded) one.open = true;
  addEventListener("afterprint", () => folded.forEach((one) => (one.open = false)), { once: true });
});
