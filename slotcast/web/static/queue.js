// Reordering a queue, by its buttons or by dragging, and making a post evergreen.
import { $, api, attempt, finish, on } from "./common.js";
import "./posts.js";

const rowOf = (element) => element.closest("[data-post]");
let moves = Promise.resolve();

/** One after another, so that three quick presses move a post three places. */
function move(id, to) {
  const send = () => attempt($(".queue"), async () => {
    await finish(await api("POST", `/api/posts/${id}/place`, { to }));
    document.getElementById(`post-${id}`)?.scrollIntoView({ block: "nearest" });
  });
  moves = moves.then(send, send);
}

on("click", "[data-to]:not([aria-disabled])", (button) => {
  if (button.closest(".menu")) $("summary", rowOf(button)).focus();
  move(rowOf(button).dataset.post, button.dataset.to);
});

let dragged;
on("dragstart", "[data-position]", (row) => (dragged = row.dataset.post));
on("dragend", "[data-position]", () => (dragged = null));
on("dragover", "[data-position]", (row, event) => dragged && event.preventDefault());
on("drop", "[data-position]", (row, event) => {
  event.preventDefault();
  if (dragged && dragged !== row.dataset.post) move(dragged, Number(row.dataset.position));
});

let chosen;
on("click", "[data-evergreen]", (button) => {
  chosen = rowOf(button).dataset.post;
  $("summary", rowOf(button)).focus();
  $("#evergreen-form").elements.days.value = button.dataset.evergreen || 30;
  $("#evergreen").showModal();
});
on("submit", "#evergreen-form", (form, event) => {
  event.preventDefault();
  const days = Number(form.elements.days.value) || null;
  attempt(event.submitter, async () => finish(await api("POST", `/api/posts/${chosen}/evergreen`, { days })));
});
