// Inviting people and making API tokens. A link or token is shown once, in a dialog outside the part that refreshes.
import { $, api, attempt, finish, on } from "./common.js";

async function show(answer) {
  await finish(answer);
  const secret = answer.url ?? answer.secret;
  if (!secret) return;
  $("#secret-title").textContent = answer.url ? "Send them this link" : "Your API token";
  $("#secret-note").hidden = !answer.url;
  $("#secret-value").value = secret;
  $("#secret").showModal();
}

on("submit", "form[data-grant]", (form, event) => {
  event.preventDefault();
  const data = new FormData(form);
  const body = { ...Object.fromEntries(data), accounts: data.get("role") === "admin" ? [] : data.getAll("accounts") };
  if (data.has("telegram_id")) body.telegram_id = data.get("telegram_id").trim() || null;
  attempt(event.submitter ?? form, async () => show(await api(...form.dataset.grant.split(" "), body)));
});

on("change", "form[data-grant] [name=role]", (role) => {
  $("[role=group]", role.form).hidden = role.value === "admin";
});
on("click", "[data-new-link]", (button) => attempt(button, async () => show(await api("POST", button.dataset.newLink))));
$("#secret")?.addEventListener("close", () => ($("#secret-value").value = ""));
