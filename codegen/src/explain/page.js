// Lights what shares a link with the element under the pointer or the focus, and shows it in the other columns.
function light(event) {
  const source = event.target.closest("[data-links]");
  document.querySelectorAll(".lit").forEach((element) => element.classList.remove("lit"));
  if (!source) return;
  const selector = source.dataset.links.split(" ").map((link) => `[data-links~="${link}"]`).join();
  for (const section of document.querySelectorAll("section")) {
    const linked = [...section.querySelectorAll(selector)];
    linked.forEach((element) => element.classList.add("lit"));
    if (!section.contains(source)) linked.at(-1)?.scrollIntoView({ block: "nearest" });
  }
}
document.addEventListener("mouseover", light);
document.addEventListener("focusin", light);
