// The automation editor. `draft` is the one copy of what is being edited; the form and the JSON tab are views of it.
import { $, $$, Refusal, api, attempt, capitalised, clearErrors, described, finish, h, prose, same } from "./common.js";
import { preview } from "./editor-preview.js";
import { isObject } from "./merge.js";
import { offerToCombine, report, reportTypedSince, saveOnce } from "./saving.js";
import { SchemaForm, reveal } from "./schema-form.js";
import { widgets } from "./widgets.js";

// Fields that mean nothing for a kind. They are left out of the form only while they are empty.
const UNUSED = {
  slideshow: /^content\.(scripts\[\d+\]\.(posts|first_comment)|formats|first_comment)$|^overrides\..*\.first_comment$/,
  queue: /^(content\.(?!queue$)\w+|overrides|per_account|generation_lead_minutes|recycle_after_days|translate|images|video)$/,
  text: /^(content\.scripts\[\d+\]\.(slides|caption|title)|video)$/,
};

let id = $("#editor").dataset.id; // empty while there is no such automation
const route = () => `/api/automations/${id}`;
const json = $("#json");
const narrow = matchMedia("(max-width: 1100px)");
const previews = { look: $("#sample-card"), schedule: $("#slots-card") };

function starter() {
  const timezone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  return { automation: { schedule: { timezone, posting_times: [{ time: "09:00" }] }, content: {} } };
}

async function suggest(list, path, options) {
  const choices = options(await api("GET", path)).map((value) =>
    h("option", { value, label: value.includes("_") && value.replaceAll("_", " ") }));
  document.body.append(h("datalist", { id: list }, choices));
}
const named = (page) => page.items.map((item) => item.name);
suggest("zone-names", "/api/timezones", (zones) => zones);
suggest("account-names", "/api/accounts", (page) => [...page.groups, ...named(page)]);
suggest("collection-names", "/api/collections?limit=1000", named);

let [schema, saved] = await Promise.all([api("GET", "/api/schema.json"), id ? api("GET", route()) : starter()]);
let draft = saved.automation;

const kindOf = ({ kind, content }) => (content?.queue ? "queue" : kind ?? "slideshow");
const hidden = (place) => UNUSED[kindOf(draft)]?.test(place.path) && [place.get() || []].flat().length === 0;
const form = new SchemaForm(schema, { widgets, hidden });

function markUnsaved(unsaved) {
  $("#editor").toggleAttribute("data-unsaved", unsaved);
  $("#progress").textContent = unsaved ? "Unsaved changes" : "";
}

function change(next) {
  const otherKind = kindOf(next) !== kindOf(draft);
  const chooser = next.kind === draft.kind ? '[data-path="content.queue"] input' : "[data-path=kind] :checked";
  const firstOverride = json.hidden && !Object.keys(draft.overrides ?? {}).length && Object.keys(next.overrides ?? {}).length;
  draft = firstOverride ? { ...next, per_account: true } : next;
  if (firstOverride) $("[data-path=per_account] input").checked = true;
  markUnsaved(!same(draft, saved.automation));
  preview(draft);
  if (otherKind && json.hidden) {
    drawForm();
    $(chooser).focus();
  }
}

function drawForm() {
  const groups = form.groups({ path: "", get: () => draft, set: change });
  $("#sections").replaceChildren(...groups.map(([name, fields], index) =>
    h("section", { class: "card stack", id: `section-${index}` }, h("h2", {}, name), h("div", { class: "fields" }, fields))));
  $("#jumps").replaceChildren(...groups.map(([name], index) => h("a", { class: "button quiet", href: `#section-${index}` }, name)));
  $("[data-path=id] input").readOnly = Boolean(id) && draft.id === id;
  placePreviews();
}

/** Beside the form, or on a narrow screen under the section that each shows. */
function placePreviews() {
  for (const [path, card] of Object.entries(previews)) {
    if (narrow.matches) $(`[data-path=${path}]`).closest("section").after(card);
    else $("#editor aside").append(card);
  }
}

function show(asJson) {
  json.hidden = !asJson;
  $("#sections").hidden = $("#jumps").hidden = asJson;
  $("#show-json").ariaPressed = asJson;
  $("#show-form").ariaPressed = !asJson;
  if (asJson) json.value = JSON.stringify(draft, null, 2);
  else drawForm();
}

/** Takes the JSON tab's text as the draft, and returns what is wrong with it if it cannot. */
function readJson() {
  let parsed;
  try {
    parsed = JSON.parse(json.value);
  } catch (error) {
    return `This is not valid JSON: ${error.message}`;
  }
  return isObject(parsed) ? change(parsed) : "The JSON must be one object, in braces.";
}

function clearProblems() {
  $("#trouble").hidden = true;
  clearErrors($("#sections"));
}

/** Whether everything typed is in the draft. If not, it says why. */
function settled() {
  clearProblems();
  const fault = !json.hidden && readJson();
  if (fault) report("failed", h("p", {}, fault));
  const clash = json.hidden && $$("#sections input").find((input) => input.validity.customError);
  if (clash) clash.reportValidity();
  return !fault && !clash;
}

function showProblems({ message, problems }) {
  const elsewhere = problems.length ? [] : [message];
  for (const [index, { field, message }] of problems.entries()) {
    const place = json.hidden && reveal($("#sections"), field);
    const text = place?.dataset?.path === field ? capitalised(message) : described({ field, message });
    if (!place) {
      elsewhere.push(text);
      continue;
    }
    const error = h("p", { class: "error", id: `error-${index}`, tabindex: -1 }, prose(text));
    const input = $(":scope > :is(input, select, textarea), :scope > .row > [data-main]", place);
    input?.setAttribute("aria-invalid", "true");
    input?.setAttribute("aria-errormessage", error.id);
    if ($(":scope > .fields:only-child", place) && !place.matches(".item > *")) place.prepend(error);
    else place.append(error);
  }
  const advice = elsewhere.length ? elsewhere.join("\n") : "Mend the marked fields, then save again.";
  report("failed", h("p", { class: "lines" }, h("b", {}, "Not saved. "), prose(advice)));
  const first = !elsewhere.length && $("#sections .error");
  if (first) ($(":scope > [aria-invalid]", first.parentElement) ?? first).focus();
}

async function fetchTheirs() {
  const theirs = await api("GET", route());
  const take = (combined) => {
    saved = theirs;
    change(combined);
    show(!json.hidden);
  };
  return { base: saved.automation, theirs: theirs.automation, take };
}

/** From now on, saving changes this automation, or with no id makes a new one. */
function become(savedId) {
  id = savedId;
  history.replaceState(null, "", id ? `/automations/${id}` : "/new-automation");
  $("#save").textContent = id ? "Save" : "Create";
  $("[data-path=id] input").readOnly = Boolean(id) && draft.id === id;
}

function showDeleted() {
  const keep = () => {
    become("");
    saved = { automation: {} };
    markUnsaved(true);
    $("#automation").requestSubmit();
  };
  report(
    "needs_action",
    h("p", {}, h("b", {}, "Not saved: this automation has been deleted. "), "What you typed is still here."),
    h("button", { type: "button", class: "primary", onclick: keep }, "Keep it as a new one"),
  );
}

async function save() {
  const [sent, sentJson] = [draft, json.value];
  const switchedOn = saved.held && sent.status === "live";
  const send = (key) => id ? api("PUT", route(), sent, { ...key, "If-Match": `"${saved.version}"` }) : api("POST", "/api/automations", sent, key);
  try {
    saved = await saveOnce(send, (earlier) => {
      become(earlier.id);
      saved = { ...saved, version: earlier.version };
    });
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    if (error.status === 412) return offerToCombine("automation", () => (json.hidden || settled()) && draft, fetchTheirs);
    return error.status === 404 && id ? showDeleted() : showProblems(error);
  }
  become(saved.automation.id);
  // Saving never undoes the card's switch, but here the person has chosen Live themselves.
  if (switchedOn) saved = await api("POST", `${route()}/resume`).catch((error) => ({ ...saved, notes: [error.message], advice: error.advice }));
  if (!same(draft, sent) || (!json.hidden && json.value !== sentJson)) return reportTypedSince(saved);
  markUnsaved(false);
  $("#editor").inert = true; // until the next page comes
  const notes = [`Saved ${saved.automation.name || id}.${saved.live ? "" : " It is paused."}`, ...saved.notes];
  await finish({ ...saved, notes }, "/automations");
}

$("#automation").addEventListener("submit", (event) => {
  event.preventDefault();
  if (settled()) attempt($("#save"), save);
});
// Enter picks a suggestion or ends a row. It must not save a half-made automation that may be live.
$("#sections").addEventListener("keydown", (event) => event.key === "Enter" && event.target.matches("input") && event.preventDefault());
$("#show-json").addEventListener("click", () => settled() && show(true));
$("#show-form").addEventListener("click", () => settled() && show(false));
json.addEventListener("input", () => readJson() && markUnsaved(true));

narrow.addEventListener("change", placePreviews);

show(false);
preview(draft);
