// Importing posts, scripts or hooks from a spreadsheet.
import { $, Refusal, adviceLinks, api, attempt, described, finish, h, prose, showOnly, toast } from "./common.js";

const MOST_ROWS_SHOWN = 1000;

const form = $("#importer");
const fields = form.elements;
const report = $("#bad-rows");
const update = () => showOnly(form, "into", fields.into.value ? "scripts" : "posts");

function showBadRows(problems) {
  const line = (problem) => h("li", {}, h("b", {}, problem.source), h("p", { class: "grow" }, prose(described(problem)), adviceLinks(problem.advice)));
  const count = `${problems.length.toLocaleString("en")} problem${problems.length > 1 ? "s" : ""}`;
  const cut = problems.length > MOST_ROWS_SHOWN ? `; the first ${MOST_ROWS_SHOWN}` : "";
  const lines = problems.slice(0, MOST_ROWS_SHOWN).map(line);
  report.replaceChildren(h("h2", {}, `Nothing was imported: ${count}${cut}`), h("ul", { class: "list" }, lines));
  report.hidden = false;
  report.scrollIntoView({ block: "nearest" });
  fields.file.value = ""; // a browser refuses to send a file that has changed since it was chosen
}

async function send(check) {
  const given = new FormData(form);
  const into = fields.into.value;
  const names = into ? ["sheet"] : ["sheet", "timezone", "date_order", "account", "draft"];
  const query = new URLSearchParams(names.filter((name) => given.get(name)).map((name) => [name, given.get(name)]));
  if (check) query.set("check", "true");
  const body = new FormData();
  body.append("file", fields.file.files[0]);
  for (const file of into ? [] : fields.media.files) body.append("media", file);
  report.hidden = true;
  try {
    const imported = await api("POST", `/api/${into ? `automations/${into}` : "posts"}/import?${query}`, body);
    if (check || into) toast(imported.notes.join("\n"), false, imported.advice);
    else await finish(imported, "/posts");
  } catch (error) {
    if (!(error instanceof Refusal && error.problems.length)) throw error;
    showBadRows(error.problems);
  }
}

fields.into.addEventListener("change", update);
form.addEventListener("submit", (event) => {
  event.preventDefault();
  attempt(event.submitter, () => send(event.submitter.value === "check"));
});
update();
