import { $, $$, adviceLinks, api, attempt, clearErrors, finish, on, prose } from "./common.js";

let chosen; // the entry that is open or being dragged

on("click", ".entry", async (entry) => {
  chosen = entry;
  $("#entry-title").textContent = entry.dataset.name;
  $("#entry-details").replaceChildren(entry.nextElementSibling.content.cloneNode(true));
  $("#entry").showModal();
  const why = $("#entry [data-why]");
  if (!why) return;
  const { text, advice } = await api("GET", `/api/why/${why.dataset.why}`).catch((error) => ({ text: error.message }));
  why.replaceChildren(...prose(text), ...adviceLinks(advice));
});

/** `to` is a time on the viewer's clock, as an input gives it. Focus follows the post. */
async function move({ dataset: { route, slot, name } }, to) {
  await finish(await api("POST", route, { ...JSON.parse(slot), to: new Date(to).toISOString() }));
  $$(".entry").find(({ dataset }) => dataset.at === to && dataset.name === name)?.focus({ preventScroll: true });
}

function askForTime(to) {
  const form = $("#move-form");
  clearErrors(form);
  form.elements.to.value = to;
  $("#entry").close();
  $("#move").showModal();
}

on("click", "[data-move]", () => askForTime(chosen.dataset.at));
on("submit", "#move-form", (form, event) => {
  event.preventDefault();
  attempt(form, () => move(chosen, form.elements.to.value));
});

const DRAGGED = "application/x-slotcast-post";
const markTarget = (day) => $$(".day").forEach((each) => each.classList.toggle("target", each === day));

on("dragstart", ".entry", (entry, event) => {
  chosen = entry;
  event.dataTransfer.setData(DRAGGED, entry.id);
  event.dataTransfer.effectAllowed = "move";
});
for (const type of ["dragenter", "dragover"]) {
  on(type, ".day[data-date]", (day, event) => {
    if (!event.dataTransfer.types.includes(DRAGGED)) return;
    event.preventDefault();
    markTarget(day);
  });
}
on("dragleave", ".day", (day, event) => day.contains(event.relatedTarget) || day.classList.remove("target"));
on("dragend", ".entry", () => markTarget(null));

// It keeps its time of day. On its own day, or where that time has passed, the person is asked for one.
on("drop", ".day[data-date]", (day, event) => {
  if (!(chosen && event.dataTransfer.types.includes(DRAGGED))) return;
  event.preventDefault();
  markTarget(null);
  const to = day.dataset.date + chosen.dataset.at.slice(10);
  if (to === chosen.dataset.at || to <= $(".days").dataset.now) askForTime(to);
  else attempt(chosen, () => move(chosen, to));
});

// A link holds the filters of its time, so the dialog never opens on an earlier one.
on("click", "[data-open=subscribe]", () => {
  $("#make-feed").hidden = false;
  $("#feed").hidden = true;
});

on("click", "#make-feed", (button) => attempt(button, async () => {
  const url = new URL((await api("POST", "/api/tokens/feed")).url);
  for (const [name, value] of new URLSearchParams(location.search)) {
    if (["automation", "account", "state"].includes(name)) url.searchParams.append(name, value);
  }
  button.hidden = true;
  $("#feed").hidden = false;
  $("#feed-url").value = url;
  $("#feed-url").focus();
}));
