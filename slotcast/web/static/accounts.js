import { $, $$, api, attempt, clearErrors, finish, on, picked } from "./common.js";

const form = $("#own-settings form");
const fields = form.elements;
const LIMITS = ["daily_cap", "ramp_days"];
const listed = (text) => text.split(",").map((each) => each.trim()).filter(Boolean);
let chosen = [];
let shown = {};

// A field shows what the accounts have in common, and only what the person changes is sent.
function open(cards) {
  chosen = cards.map((card) => JSON.parse(card.dataset.account));
  clearErrors(form);
  form.reset();
  for (const name of LIMITS) {
    const values = new Set(chosen.map((account) => account[name]));
    fields[name].value = shown[name] = values.size === 1 ? String(chosen[0][name] ?? "") : "";
    fields[name].placeholder = values.size === 1 ? "None" : "Various";
    fields[`no_${name}`].closest("label").hidden = values.size === 1;
  }
  shown.groups = chosen[0].groups.filter((group) => chosen.every((account) => account.groups.includes(group)));
  fields.add_groups.value = shown.groups.join(", ");
  fields.restart_ramp.closest("label").hidden = !chosen.some((account) => account.ramp_days);
  $("[data-whose]", form).textContent = chosen.length > 1 ? `For ${chosen.length} accounts.` : `For ${chosen[0].name}.`;
  $("#own-settings").showModal();
}

on("click", "[data-set-one]", (button) => open([button.closest("[data-account]")]));
on("click", "#set-picked", () => open(picked().map((box) => box.closest("[data-account]"))));

on("submit", "#own-settings form", (_, event) => {
  event.preventDefault();
  const groups = listed(fields.add_groups.value.toLowerCase());
  const change = {
    add_groups: groups.filter((group) => !shown.groups.includes(group)),
    remove_groups: shown.groups.filter((group) => !groups.includes(group)),
    restart_ramp: fields.restart_ramp.checked,
  };
  for (const name of LIMITS) {
    const { value } = fields[name];
    if (fields[`no_${name}`].checked) change[name] = null;
    else if (value !== shown[name]) change[name] = value ? Number(value) : null;
  }
  if (!(LIMITS.some((name) => name in change) || change.add_groups.length || change.remove_groups.length || change.restart_ramp)) {
    return $("#own-settings").close();
  }
  attempt(event.submitter ?? form, async () => {
    const answer = await api("PATCH", "/api/accounts", { accounts: chosen.map((account) => account.id), ...change });
    for (const box of $$("[data-pick]")) box.checked = false;
    await finish(answer);
  });
});
