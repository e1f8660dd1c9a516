import { $, api, attempt, finish, on } from "./common.js";

on("submit", "#webhook-form", (form, event) => {
  event.preventDefault();
  const given = new FormData(form);
  attempt(event.submitter, async () => {
    const { secret } = await api("POST", "/api/webhooks", { ...Object.fromEntries(given), events: given.getAll("events") });
    await finish({});
    $("#webhook-secret").value = secret;
    $("#webhook-made").showModal();
  });
});
on("close", "#webhook-made", () => ($("#webhook-secret").value = ""));
