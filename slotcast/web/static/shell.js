// Behaviour that any template gets from attributes:
//   data-api="POST /api/..."  on a button (with data-body) or a form (its fields as JSON) makes that call, with
//     data-confirm to ask first, data-done to say afterwards, and data-next to go to ({id} comes from the answer)
//   data-open, data-close     open a dialog by id, and close the one around it
//   data-copy                 copies the text of the element with that id
//   data-filters              on a form applies it as soon as it changes
//   data-pick, data-pick-all  tick boxes, which show the bar marked data-picked
//   data-poll                 looks for changes to the page every few seconds while it is there
import { $, $$, api, attempt, catchUp, clearErrors, confirmed, finish, newKey, on, pageZone, picked, refresh, showError, showProse, toast } from "./common.js";

const POLL_MS = 2000;
const keys = new Map(); // of the calls that have had no answer yet, so that pressing again repeats nothing

async function call(element, control, body) {
  const { api: route, confirm: question, done, next } = element.dataset;
  if (question && !(await confirmed(question, element.dataset.verb ?? control.textContent.trim()))) return;
  await attempt(control, async () => {
    const asked = JSON.stringify([route, body]);
    if (!keys.has(asked)) keys.set(asked, newKey());
    const answer = await api(...route.split(" "), body, { "Idempotency-Key": keys.get(asked) });
    keys.delete(asked);
    const notes = [done, ...(answer.notes ?? [])];
    await finish({ notes, advice: answer.notes && answer.advice }, next?.replace("{id}", answer.id ?? answer.automation?.id));
  });
}

on("click", "button[data-api]", (button) => call(button, button, button.dataset.body && JSON.parse(button.dataset.body)));
on("submit", "form[data-api]", (form, event) => {
  event.preventDefault();
  call(form, event.submitter ?? form, Object.fromEntries(new FormData(form)));
});

// A browser would point at the first empty field alone.
on("invalid", "form :is(input, select, textarea)", (input, event) => {
  event.preventDefault();
  if (input === $(":is(input, select, textarea):invalid", input.form)) {
    clearErrors(input.form);
    input.focus();
  }
  showError(input.form, input, input.validationMessage);
});

on("click", "[data-open]", (button) => document.getElementById(button.dataset.open).showModal());
on("click", "[data-close]", (button) => button.closest("dialog").close());

function closeMenus(except) {
  for (const menu of $$(".menu[open]")) menu.open = menu.contains(except);
}
document.addEventListener("click", (event) => closeMenus(event.target));
on("keydown", ".menu[open]", (menu, event) => {
  if (event.key !== "Escape") return;
  closeMenus(null);
  $("summary", menu).focus();
});

on("click", "[data-copy]", async (button) => {
  const source = document.getElementById(button.dataset.copy);
  source.select();
  // A phone that reaches Slotcast over plain HTTP has no clipboard API.
  const copied = await navigator.clipboard?.writeText(source.value).then(() => true, () => false);
  toast(copied || document.execCommand("copy") ? "Copied." : "The text is selected. Copy it from there.");
});

on("change", "form[data-filters]", (form) => {
  const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  history.replaceState(null, "", `${location.pathname}?${query}`);
  refresh();
});

function showPicked() {
  const count = picked().length;
  for (const bar of $$("[data-picked]")) {
    bar.hidden = !count;
    $("output", bar).value = `${count} selected`;
  }
  for (const all of $$("[data-pick-all]")) all.checked = count > 0 && count === $$("[data-pick]:enabled").length;
}
on("change", "[data-pick]", showPicked);
on("change", "[data-pick-all]", (all) => {
  for (const box of $$("[data-pick]:enabled")) box.checked = all.checked;
  showPicked();
});
document.addEventListener("refreshed", showPicked);

addEventListener("beforeunload", (event) => $("[data-unsaved]") && event.preventDefault());

async function poll() {
  if ($("[data-poll]") && !document.hidden) await catchUp();
  setTimeout(poll, POLL_MS);
}
setTimeout(poll, POLL_MS);

const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
const zoneCookie = `slotcast_zone=${encodeURIComponent(zone)}`;
if (!document.cookie.split("; ").includes(zoneCookie)) {
  document.cookie = `${zoneCookie}; path=/; max-age=31536000; samesite=lax`;
  if (pageZone() !== zone && document.cookie.includes(zoneCookie)) location.reload();
}

showProse(document);
toast(...JSON.parse(sessionStorage.getItem("notes") ?? "[]"));
sessionStorage.removeItem("notes");
