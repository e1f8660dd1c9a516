import { $, $$, api, attempt, confirmed, finish, h, on, picked, Refusal, refresh } from "./common.js";
import { pickPhoto } from "./picker.js";
import { TYPED_SINCE } from "./saving.js";

const edited = (box) => box.value !== (box.dataset.saved ?? box.defaultValue);
const slideOf = (element) => Number(element.closest("[data-slide]").dataset.slide);

function turnTo(card, index) {
  const slides = card && $(".slides", card);
  if (slides?.children[index]) slides.scrollLeft = slides.children[index].offsetLeft - slides.children[0].offsetLeft;
}

on("click", "[data-turn]", (button) => {
  const slides = $(".slides", button.closest(".run"));
  slides.scrollBy(button.dataset.turn * slides.firstElementChild.offsetWidth, 0);
});
on("focusin", "[data-slide]", (row) => turnTo(row.closest(".run"), slideOf(row)));

// While a card has unsaved words it cannot be approved, since the approval would be for the old ones.
on("input", "[data-edit]", (form) => {
  const card = form.closest(".run");
  $(".clash", card)?.remove();
  const unsaved = card.toggleAttribute("data-unsaved", $$("textarea, [data-look]", form).some(edited));
  if (unsaved) $("[data-pick]:checked", card)?.click();
  $("[data-pick]", card)?.toggleAttribute("disabled", unsaved);
});
on("reset", "[data-edit]", (form) => {
  form.closest(".run").removeAttribute("data-unsaved");
  refresh();
});

/** What the run now has in place of a box's text. */
function storedText(run, box) {
  return box.name.match(/\w+/g).reduce((part, key) => part?.[key], run) ?? "";
}

/** Shows how the post has changed since this card was drawn, and the ways to save all the same. */
function showClash(card, run, photos) {
  const form = $("[data-edit]", card);
  const changed = $$("textarea", form).filter((box) => storedText(run, box) !== box.defaultValue);
  const base = run.earlier.find(({ version }) => version === card.dataset.version)?.version;
  const way = (label, start) => h(
    "button",
    { type: "button", onclick: (event) => attempt(event.currentTarget, () => save(card, photos, { version: run.version, base: start })) },
    label,
  );
  // A thread is saved whole, so it cannot take another's change to one of its posts.
  const apart = changed.length > 0 && !changed.some((box) => edited(box) || box.name.startsWith("posts"));
  const clash = h(
    "div",
    { class: "clash banner", role: "alert", "data-state": "needs_action" },
    h(
      "div",
      { class: "stack" },
      h("p", {}, "This post has changed since you opened it. If you keep yours, the other stays under Earlier versions."),
      changed.map((box) => h("p", { class: "lines" }, h("b", {}, `${box.labels[0].textContent} is now: `), storedText(run, box))),
      h("div", { class: "row" }, apart && way("Keep both changes"), way("Keep mine", base), h("button", { type: "reset" }, "Discard mine")),
    ),
  );
  $(".clash", form)?.remove();
  $$("dialog[open]").forEach((dialog) => dialog.close());
  form.append(clash);
  clash.scrollIntoView({ block: "nearest" });
}

on("click", "[data-add-post]", (button) => {
  const count = $$("[name^='posts[']", button.form).length;
  const box = h("textarea", { name: `posts[${count}]`, dir: "auto", rows: "3" });
  button.parentElement.before(h("label", { class: "field" }, `Post ${count + 1}`, box));
  box.focus();
});

async function save(card, photos = [], onto = { version: card.dataset.version }) {
  const path = `/api/runs/${card.dataset.run}`;
  const changes = { ...onto, photos, slides: [], looks: [], posts_for: {} };
  for (const row of $$("[data-slide]", card)) {
    const own = $$("[data-look]", row).filter(edited).map((box) => [box.dataset.look, box.value || null]);
    if (own.length) changes.looks.push({ index: slideOf(row), ...Object.fromEntries(own) });
  }
  for (const box of $$("[data-edit] textarea", card).filter(edited)) {
    const [part, platform] = box.name.match(/\w+/g);
    const thread = () => $$(`[name^="${box.name.split("[")[0]}["]`, card).map((post) => post.value);
    if (part === "slides") changes.slides.push({ index: slideOf(box), text: box.value });
    else if (part === "posts") changes.posts = thread();
    else if (part === "posts_for") changes.posts_for[platform] = thread();
    else changes[box.name] = box.value;
  }
  const sent = $$("[data-edit] :is(textarea, [data-look])", card).map((box) => [box, box.value]);
  try {
    card.dataset.version = (await api("PATCH", path, changes)).version;
  } catch (error) {
    const run = error instanceof Refusal && error.status === 409 && (await api("GET", path));
    if (run && run.version !== onto.version && run.actions.includes("edit")) return showClash(card, run, photos);
    throw error;
  }
  for (const [box, value] of sent) {
    if (box.dataset.look) box.dataset.saved = value;
    else box.defaultValue = value;
  }
  const typedSince = card.toggleAttribute("data-unsaved", sent.some(([box]) => edited(box)));
  await finish({ notes: [typedSince ? TYPED_SINCE : "Saved."] });
  turnTo(document.getElementById(card.id), [...photos, ...changes.slides, ...changes.looks][0]?.index ?? 0);
}

on("submit", "[data-edit]", (form, event) => {
  event.preventDefault();
  attempt(event.submitter, () => save(form.closest(".run")));
});

on("click", "[data-cell]", (button) => {
  const place = { index: slideOf(button), cell: Number(button.dataset.cell) };
  attempt(button, () => pickPhoto((image) => save(button.closest(".run"), [{ ...place, image: image.id }])));
});

on("click", "#approve-picked", async (button) => {
  const runs = picked().map((box) => box.closest(".run").dataset).map(({ run, version }) => ({ id: run, version }));
  const question = "Each post goes out at its slot, or in a few minutes if it has none or is late.";
  if (!(await confirmed(question, `Approve ${runs.length}`))) return;
  attempt(button, async () => {
    const refused = (await api("POST", "/api/runs/approve", { runs })).filter((outcome) => !outcome.ok);
    const summary = `Approved ${runs.length - refused.length} of ${runs.length}.`;
    for (const box of picked()) box.checked = false;
    await finish({ notes: [summary, ...refused.map((outcome) => outcome.message)], failed: refused.length > 0 });
  });
});
