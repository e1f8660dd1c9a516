import { $, api, attempt, finish, on, picked } from "./common.js";

on("click", "[data-bulk]", (button) => attempt(button, async () => {
  const boxes = picked();
  const { notes, advice } = await api("POST", `/api/automations/${button.dataset.bulk}`, { ids: boxes.map((box) => box.value) });
  for (const box of boxes) box.checked = false;
  await finish({ notes: [`${button.dataset.bulk === "pause" ? "Paused" : "Resumed"} ${boxes.length}.`, ...notes], advice });
}));

on("click", "[data-clone]", (button) => {
  $("#clone form").dataset.api = `POST /api/automations/${button.dataset.clone}/clone`;
  $("#clone input").value = `${button.dataset.clone}-copy`;
  $("#clone").showModal();
});
