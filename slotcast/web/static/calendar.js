import { $, adviceLinks, api, attempt, on, prose } from "./common.js";

on("click", ".entry", async (entry) => {
  $("#entry-title").textContent = entry.dataset.name;
  $("#entry-details").replaceChildren(entry.nextElementSibling.content.cloneNode(true));
  $("#entry").showModal();
  const why = $("#entry [data-why]");
  if (!why) return;
  const { text, advice } = await api("GET", `/api/why/${why.dataset.why}`).catch((error) => ({ text: error.message }));
  why.replaceChildren(...prose(text), ...adviceLinks(advice));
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
