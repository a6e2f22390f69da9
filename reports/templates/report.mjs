// Adds search, copying and steady links to a page that reads without them.
document.documentElement.classList.add("scripted");

/** @type {WeakMap<Element, string>} */
const texts = new WeakMap();

/** @param {Element} section */
function search(section) {
  const box = /** @type {HTMLInputElement} */ (section.querySelector("[type=search]"));
  const chosen = /** @type {HTMLInputElement} */ (section.querySelector(":checked")).value;
  const words = box.value.toLowerCase().split(/\s+/).filter(Boolean);
  let shown = 0;
  for (const row of section.querySelectorAll(".row")) {
    const found = words.every((word) => {
      if (!texts.has(row)) texts.set(row, (row.textContent ?? "").toLowerCase());
      return texts.get(row)?.includes(word);
    });
    row.toggleAttribute("hidden", !found);
    if (found && (chosen === "all" || row.classList.contains(chosen))) shown += 1;
  }
  section.querySelector("output")?.replaceChildren(words.length ? `${shown} found` : "");
}

/** Opens the row that the address names, whatever filter hides it. */
function follow() {
  const target = document.getElementById(location.hash.slice(1));
  const row = target?.closest("details");
  const section = row?.closest("section");
  if (row && section) {
    if (!row.offsetParent) {
      section.querySelector("form")?.reset();
      search(section);
    }
    row.open = true;
    row.querySelector("summary")?.focus({ preventScroll: true });
  }
  (row ?? target)?.scrollIntoView();
}

for (const form of document.forms) {
  form.addEventListener("input", () => search(form.closest("section") ?? form));
  form.addEventListener("submit", (event) => event.preventDefault());
}

addEventListener("hashchange", follow);
addEventListener("pageshow", (event) => {
  // A browser would go back to a pixel, which lies elsewhere once the rows are closed again.
  history.scrollRestoration = "manual";
  if (!event.persisted) follow();
});

addEventListener("click", ({ target }) => {
  if (target instanceof HTMLAnchorElement && target.hash === location.hash) setTimeout(follow);
  if (target instanceof HTMLButtonElement && target.previousElementSibling) {
    getSelection()?.selectAllChildren(target.previousElementSibling);
    // The clipboard API is missing where a CI server shows the page over plain HTTP.
    target.textContent = document.execCommand("copy") ? "Copied" : "Selected";
    target.addEventListener("blur", () => (target.textContent = "Copy"), { once: true });
  }
});

addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
  event.preventDefault();
  document.getElementById("search-cases")?.focus();
});
