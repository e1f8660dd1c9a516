// The next slots and the first slide of an unsaved automation. Each is asked for with only the settings that it
// depends on, so that it shows while the rest of the form is still incomplete.
import { $, adviceLinks, api, h, localTime, prose } from "./common.js";

const PAUSE_MS = 300;
const ANY_SCHEDULE = { timezone: "UTC", posting_times: [{ time: "12:00" }] };
const ANY_CONTENT = { topic: "Preview" };

function live(target, route, show) {
  let asked, timer;
  return (body) => {
    const question = JSON.stringify(body);
    if (question === asked) return;
    clearTimeout(timer);
    timer = setTimeout(async () => {
      const content = await api("POST", route, body).then(show, (error) => h("small", { class: "lines" }, prose(error.message), adviceLinks(error.advice)));
      if (question === asked) target.replaceChildren(content);
    }, asked ? PAUSE_MS : 0);
    asked = question;
  };
}

const showSlots = live($("#slots"), "/api/automations/slots?count=6", (slots) =>
  slots.length
    ? h("ol", {}, slots.map((slot) => h("li", {}, localTime(slot.scheduled_for), slot.account && h("small", {}, ` ${slot.account}`))))
    : h("small", {}, "None. Switch a posting time on."));

const showSample = live($("#sample"), "/api/automations/sample", (picture) =>
  h("img", { src: URL.createObjectURL(picture), alt: "The first slide", onload: ({ target }) => URL.revokeObjectURL(target.src) }));

export function preview({ id, kind, schedule, accounts, per_account, content, look, images }) {
  const jitterSeed = schedule?.jitter_minutes && id ? id : "preview";
  const each = per_account ? { per_account, accounts } : {};
  showSlots({ id: jitterSeed, schedule, content: ANY_CONTENT, ...each });
  $("#sample-card").hidden = kind === "text";
  if (kind === "text") return;
  const opening = content?.scripts?.[0]?.slides?.[0];
  const words = opening ? { scripts: [{ slides: [opening] }] } : ANY_CONTENT;
  showSample({ id: "preview", schedule: ANY_SCHEDULE, content: words, look, images: images?.collection ? images : null });
}
