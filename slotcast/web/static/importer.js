// Importing posts, scripts or hooks from a spreadsheet.
import { $, Refusal, adviceLinks, api, attempt, described, finish, h, prose, showOnly, toast } from "./common.js";

const MOST_PROBLEMS_SHOWN = 1000;
const ROWS_AT_ONCE = 100;
const TONES = { new: "ok", updated: "scheduled", refused: "failed" };

const form = $("#importer");
const fields = form.elements;
const report = $("#bad-rows");
const preview = $("#preview");
const assigned = new Map(); // what the person said that a column holds, by its number
let sheet; // a copy, so that what is imported is what was shown, even if the file has been saved again since
let previews = 0;

const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const problemLine = (problem) => h("p", { class: "error" }, prose(described(problem)), adviceLinks(problem.advice));

function showBadRows(problems) {
  const line = (problem) => h("li", {}, h("b", {}, problem.source), h("p", { class: "grow" }, prose(described(problem)), adviceLinks(problem.advice)));
  const cut = problems.length > MOST_PROBLEMS_SHOWN ? `; the first ${MOST_PROBLEMS_SHOWN}` : "";
  const lines = problems.slice(0, MOST_PROBLEMS_SHOWN).map(line);
  report.replaceChildren(h("h2", {}, `Nothing was imported: ${counted(problems.length, "problem")}${cut}`), h("ul", { class: "list" }, lines));
  report.hidden = false;
  report.scrollIntoView({ block: "nearest" });
}

function columnField({ heading, holds, example }, index) {
  const option = (name) => h("option", { value: name, selected: name === (holds ?? "") }, name.replaceAll("_", " ") || "not used");
  const onchange = ({ target }) => {
    if (target.value) assigned.set(index + 1, target.value);
    else assigned.delete(index + 1);
    showPreview();
  };
  const names = [...new Set([holds ?? "", "ignore", ...preview.dataset.choices.split(" ")])];
  return h("label", { class: "field" }, h("span", { class: "clip", title: heading }, heading || `Column ${index + 1}`),
    h("select", { id: `column-${index + 1}`, onchange }, names.map(option)), h("small", { class: "clip" }, example));
}

function rowItem(row, thumbnails) {
  const picture = thumbnails[row.picture];
  return h("li", { class: "sheet-row" },
    h("div", { class: "grow" },
      h("p", { class: "row" }, h("b", {}, row.local_time || "No time"), row.accounts.map((name) => h("span", { class: "tag" }, name)),
        h("span", { class: "badge", "data-state": TONES[row.outcome] ?? "" }, row.outcome),
        row.draft && h("span", { class: "badge", "data-state": "draft" }, "draft"), h("small", {}, `${row.place} ${row.remark}`)),
      h("p", { class: "lines" }, row.text),
      Object.entries(row.more).map(([label, text]) => h("small", { class: "lines" }, `${label}: ${text}`)),
      row.media.length > 0 && h("small", { class: "clip" }, row.media.join(", ")),
      row.problems.map(problemLine)),
    picture && h("img", { src: picture, alt: "" }));
}

/** Refused rows come first, and a long sheet is drawn a part at a time. */
function drawPreview({ rows, columns, problems, notes, thumbnails }) {
  const refused = rows.filter((row) => row.problems.length);
  const waiting = [...refused, ...rows.filter((row) => !row.problems.length)];
  const list = h("ul", { class: "list" });
  const drawMore = () => {
    list.append(...waiting.splice(0, ROWS_AT_ONCE).map((row) => rowItem(row, thumbnails)));
    more.textContent = `Show more (${counted(waiting.length, "row")} left)`;
    more.hidden = !waiting.length;
  };
  const more = h("button", { onclick: drawMore });
  const focused = document.activeElement.id;
  const title = refused.length ? `${counted(refused.length, "row")} of ${rows.length.toLocaleString("en")} to correct` : counted(rows.length, "row");
  const filled = columns.flatMap((column, index) => (column.example ? [columnField(column, index)] : []));
  preview.replaceChildren(h("h2", {}, "Columns"), h("div", { class: "sheet-columns" }, filled), ...problems.map(problemLine),
    h("h2", {}, title), ...notes.map((note) => h("p", { class: "muted" }, prose(note))), list, more);
  drawMore();
  preview.hidden = false;
  document.getElementById(focused)?.focus({ preventScroll: true });
}

function send(extra = {}) {
  const given = new FormData(form);
  const into = fields.into.value;
  const names = ["sheet", "encoding", ...(into ? [] : ["timezone", "date_order", "account", "draft"])];
  const query = new URLSearchParams([...names.filter((name) => given.get(name)).map((name) => [name, given.get(name)]), ...Object.entries(extra)]);
  for (const [number, name] of into ? [] : assigned) query.append("column", `${number}=${name}`);
  const body = new FormData();
  body.append("file", sheet.data, sheet.name);
  for (const file of into ? [] : fields.media.files) body.append("media", file);
  return api("POST", `/api/${into ? `automations/${into}` : "posts"}/import?${query}`, body);
}

async function showPreview() {
  const mine = ++previews;
  report.hidden = true;
  if (!sheet || fields.into.value) return (preview.hidden = true);
  preview.ariaBusy = "true";
  try {
    const shown = await sheet.ready.then(() => send({ preview: true }));
    if (mine === previews) drawPreview(shown);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    if (mine !== previews) return;
    preview.hidden = true;
    showBadRows(error.problems.length ? error.problems : [error]);
  } finally {
    if (mine === previews) preview.ariaBusy = null;
  }
}

async function save() {
  try {
    const imported = await sheet.ready.then(() => send());
    if (fields.into.value) toast(imported.notes.join("\n"), false, imported.advice);
    else await finish(imported, "/posts");
  } catch (error) {
    if (!(error instanceof Refusal && error.problems.length)) throw error;
    if (fields.into.value) return showBadRows(error.problems);
    await showPreview();
    toast("Nothing was imported.", true);
    $(".error", preview)?.scrollIntoView({ block: "center" });
  }
}

function takeFile() {
  const [file] = fields.file.files;
  if (file?.name !== sheet?.name) assigned.clear();
  const taken = (sheet = file && { name: file.name });
  if (file) taken.ready = file.arrayBuffer().then((bytes) => (taken.data = new Blob([bytes])));
}

// Otherwise choosing the same file again, once it is corrected, would be no change.
fields.file.addEventListener("click", () => (fields.file.value = ""));
form.addEventListener("change", async ({ target }) => {
  if (target === fields.file) takeFile();
  showOnly(form, "into", fields.into.value ? "scripts" : "posts");
  await showPreview();
  if (target === fields.file && !preview.hidden) $("h2", preview).scrollIntoView({ block: "center" });
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  attempt(event.submitter, event.submitter.value === "check" ? showPreview : save);
});
showOnly(form, "into", fields.into.value ? "scripts" : "posts");
takeFile();
