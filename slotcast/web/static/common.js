// What page scripts share: building elements, calling the API, and showing what came of it.

export const $ = (selector, root = document) => root.querySelector(selector);
export const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];
export const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);
export const capitalised = (text) => text.replace(/^./, (first) => first.toUpperCase());
/** For the header Idempotency-Key. `randomUUID` is missing over plain HTTP. */
export const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
export const pageZone = () => $("#main").dataset.zone;

/** An element. Children are always added as text or nodes, never parsed as markup. */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...children.flat().filter(Boolean));
  return element;
}

/** Listens on the document, so that a handler outlives `refresh`. */
export function on(type, selector, handler) {
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) handler(element, event);
  }, true);
}

/** Of the form's parts that have this data attribute, hides those whose list of words lacks the value. */
export function showOnly(form, attribute, value) {
  for (const part of $$(`[data-${attribute}]`, form)) part.hidden = !part.dataset[attribute].split(" ").includes(value);
}

export class Refusal extends Error {
  /** `earlier` has the id and version of what an unanswered request with the same key did save. */
  constructor(status, { message, problems = [], advice = [] }, earlier = null) {
    super(message);
    Object.assign(this, { status, problems, advice, earlier });
  }
}

function unanswered() {
  throw new Refusal(0, { message: "Slotcast did not answer. Check that it is running, then try again." });
}

/** The answer as JSON, or as a Blob if it is a picture. Anything but success throws a Refusal. */
export async function api(method, path, body, headers = {}) {
  const json = body !== undefined && !(body instanceof FormData);
  const response = await fetch(path, {
    method,
    body: json ? JSON.stringify(body) : body,
    headers: { "X-Requested-With": "fetch", ...(json && { "Content-Type": "application/json" }), ...headers },
  }).catch(unanswered);
  if (response.status === 401) {
    throw new Refusal(401, { message: "You are signed out. Sign in again in another tab, then try again here." });
  }
  if (!response.ok) {
    const unreadable = { message: `The server answered ${response.status}. Try again.` };
    const [id, version] = ["Saved-Id", "Saved-Version"].map((name) => response.headers.get(name));
    throw new Refusal(response.status, await response.json().catch(() => unreadable), id && { id, version });
  }
  if (response.status === 204) return {};
  return (response.headers.get("Content-Type").startsWith("image/") ? response.blob() : response.json()).catch(unanswered);
}

export function localTime(instant) {
  const parts = { weekday: "short", day: "numeric", month: "short", hour: "2-digit", minute: "2-digit" };
  const date = new Date(instant);
  if (date.getFullYear() !== Number($("#main")?.dataset.year)) parts.year = "numeric";
  return date.toLocaleString("en-GB", parts);
}

/** A message names a run by ids, which a terminal needs and a page does not. */
function withNames(text) {
  const names = new Map(JSON.parse($("#main")?.dataset.names ?? "[]"));
  return text
    .replace(/[\w-]+(?=(?: for \S+)?, (?:slot |made by hand))/g, (id) => names.get(id) ?? id)
    .replace(/(one-off )?\b([Pp])ost [0-9a-f]{20}\b(?:,(?= for \d))?/g, (whole, kind, first) =>
      `${kind ?? (first === "P" ? "The " : "the ")}post`);
}

/** One of Slotcast's own messages as nodes: with names, its UTC times in the viewer's zone, and `commands` as code. */
export function prose(text) {
  const local = (part) => part.replace(/(\d{4}-\d\d-\d\d) (\d\d:\d\d(?::\d\d)?) UTC/g, (whole, day, time) =>
    Date.parse(`${day}T${time}Z`) ? localTime(`${day}T${time}Z`) : whole);
  return text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? h("code", {}, part) : local(withNames(part))));
}

const isHere = (path) => path === location.pathname;

/** A link for each piece of advice that leads to another page. */
export function adviceLinks(advice = []) {
  const pages = new Map(advice.filter(({ path }) => path && !isHere(path)).map(({ path, label }) => [label, path]));
  return [...pages].flatMap(([label, href]) => [" ", h("a", { class: "advice", href }, label)]);
}

export function showProse(root) {
  for (const link of $$(".advice", root)) if (isHere(link.getAttribute("href"))) link.remove();
  for (const element of $$("[data-prose]", root)) {
    for (const node of [...element.childNodes]) if (node instanceof Text) node.replaceWith(...prose(node.data));
    delete element.dataset.prose;
  }
}

const UNDO_MS = 12000;
// For each advice that takes a decision back, the path and body of its request.
const UNDO = {
  reopen: (id) => [`runs/${id}/reopen`],
  reopen_slot: (id, at) => [`automations/${id}/reopen`, { at }],
  move_back: (id, to) => [`runs/${id}/move`, { to }],
  unapprove: (id) => [`runs/${id}/unapprove`],
  revert: (id, to) => [`runs/${id}/revert`, { to }],
};

function undoButton(advice) {
  const offers = advice.filter(({ code }) => code in UNDO);
  if (offers.length !== 1) return null;
  const [path, body] = UNDO[offers[0].code](...offers[0].target);
  const onclick = (event) => attempt(event.currentTarget, async () => finish(await api("POST", `/api/${path}`, body)));
  return h("button", { class: "quiet undo", onclick }, "Undo");
}

/** A failure, or a message with more lines or a link, stays until it is dismissed or the next one comes. */
export function toast(text, failed = false, advice = []) {
  if (!text) return;
  const dismiss = h("button", { class: "quiet square", "aria-label": "Dismiss", onclick: () => note.remove() }, "✕");
  const words = h("p", { class: "lines" }, prose(text), adviceLinks(advice));
  const note = h("div", { class: failed ? "toast failed" : "toast" }, words, undoButton(advice), dismiss);
  $("#toasts").replaceChildren(note);
  const shown = ($(".undo", note) ? UNDO_MS : 4000) + 40 * text.length;
  if (!failed && !text.includes("\n") && !$("a", note)) setTimeout(() => note.remove(), shown);
}

export function confirmed(question, verb) {
  const dialog = $("#confirm");
  $("#confirm-text").textContent = question;
  $("[value=yes]", dialog).textContent = verb;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true });
  });
}

/** Runs `work` once however often the control is pressed, and shows a refusal where the person is looking. */
export async function attempt(control, work) {
  if (control.ariaBusy) return;
  const scope = control.closest("form, dialog");
  clearErrors(scope ?? control);
  control.ariaBusy = "true";
  try {
    await work();
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    if (scope?.checkVisibility()) showRefusal(scope, error);
    else toast(error.message, true, error.advice);
  } finally {
    control.ariaBusy = null;
  }
}

export const described = ({ field, message }) => (field ? `${field}: ${message}` : message);

export function clearErrors(scope) {
  $$(".error", scope).forEach((error) => error.remove());
  $$("[aria-invalid]", scope).forEach((input) => input.removeAttribute("aria-invalid"));
}

/** Puts a problem under its input, or at the end of the scope if it has none. */
export function showError(scope, input, text, advice) {
  const error = h("p", { class: "error lines", role: "alert" }, prose(text), adviceLinks(advice));
  (input?.closest(".field") ?? scope).append(error);
  input?.setAttribute("aria-invalid", "true");
  input?.closest("details")?.setAttribute("open", "");
}

function showRefusal(scope, { message, problems, advice }) {
  for (const problem of problems.length ? problems : [{ message, advice }]) {
    // A part of a field, such as `accounts[1]` or `options.pinterest.board`, stands under the whole.
    const named = (name) => [...(scope.elements ?? [])].find((each) => name && each.name === name && !each.closest("[hidden]"));
    const input = named(problem.field) ?? named(problem.field?.split(/[.[]/)[0]);
    const text = input && (input.name === problem.field || !problem.field.includes(".")) ? capitalised(problem.message) : described(problem);
    showError(scope, input, text, problem.advice);
  }
  $("[aria-invalid]", scope)?.focus();
  $(".error", scope).scrollIntoView({ block: "nearest" });
}

const SETTLE_MS = 800;
let refreshes = 0;
let settled;

const liveMarkup = (page) => $$("[data-live]", page).map((region) => region.outerHTML).join("");
let drawn = liveMarkup(document); // as the server sent it, since no page's script has run yet

const cardPlaces = () => $$("article[id]").map((card) => [card.id, card.dataset.version, card.offsetTop]);

/** For a moment nothing can be pressed, so that a second tap cannot land on what has just moved under the finger. */
function settle() {
  document.body.classList.add("settling");
  clearTimeout(settled);
  settled = setTimeout(() => document.body.classList.remove("settling"), SETTLE_MS);
}

function fetchPage() {
  const parsed = (html) => new DOMParser().parseFromString(html, "text/html");
  return fetch(location.href, { headers: { Accept: "text/html" } }).then((r) => r.text()).then(parsed, () => null);
}

/** Draws the page again in place. Elements marked `data-unsaved` stay as they are, and so do focus and ticks. */
export async function refresh() {
  const mine = ++refreshes;
  const fresh = await fetchPage();
  if (fresh && mine === refreshes) draw(fresh);
}

const inUse = () => $("dialog[open], .menu[open], [aria-busy], select:focus, :popover-open, main:active");

/** Nobody asked for this drawing, so it waits for news, and for the person to finish what they are doing. */
export async function catchUp() {
  const before = refreshes;
  const fresh = !inUse() && (await fetchPage());
  if (fresh && before === refreshes && !inUse() && liveMarkup(fresh) !== drawn) draw(fresh);
}

function draw(fresh) {
  if (!$("[data-live]", fresh)) return location.reload();
  drawn = liveMarkup(fresh);
  const focused = document.activeElement;
  const alike = () => $$(focused.localName).filter((each) => each.cloneNode().isEqualNode(focused.cloneNode()));
  const nth = alike().indexOf(focused); // finds it again if it has no id
  const places = cardPlaces();
  const twin = (element) => fresh.getElementById(element.id);
  showProse(fresh);
  for (const box of $$("[data-pick]:checked")) twin(box)?.setAttribute("checked", "");
  for (const details of $$("details[open]:not(.menu)")) twin(details)?.setAttribute("open", "");
  for (const unsaved of $$("#main [data-unsaved]")) {
    if (twin(unsaved)) twin(unsaved).replaceWith(unsaved);
    else $("#main", fresh).append(unsaved);
  }
  for (const region of $$("[data-live]")) region.replaceWith(twin(region));
  if (!same(places, cardPlaces())) settle();
  if (document.activeElement === document.body && focused !== document.body) {
    (document.getElementById(focused.id) ?? alike()[nth] ?? $("#main")).focus({ preventScroll: true });
  }
  document.title = fresh.title;
  document.dispatchEvent(new Event("refreshed"));
}

/** Shows the notes of a change, on this page drawn again or on the next one. */
export async function finish({ notes = [], advice = [], failed }, next = "") {
  const said = [notes.filter(Boolean).join("\n"), failed, advice];
  if (next) {
    sessionStorage.setItem("notes", JSON.stringify(said));
    return location.assign(next);
  }
  $$("dialog[open]").forEach((dialog) => dialog.close());
  await refresh();
  toast(...said);
}

export const picked = () => $$("[data-pick]:checked");
