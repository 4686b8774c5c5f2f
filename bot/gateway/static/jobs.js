import {
  badge, button, card, counted, el, moment, muted, offsetPager, region, sessionLink, table, text,
} from "./dom.js";
import { call } from "./rpc.js";

const TONES = {
  ok: "good", delivered: "good", failed: "bad", refused: "bad",
  missed: "warn", skipped: "warn", interrupted: "warn", pending: "warn",
};
const state = (name) => name !== "none" && badge(name, TONES[name]);

export default function jobs() {
  let offset = 0;
  const run = (job) => call("jobs/run", { name: job.id }).then(() => go(offset));
  const show = (job) => card("",
    el("div", { class: "row" },
      el("h2", {}, job.id),
      job.paused && badge("paused", "warn"),
      job.failures > 0 && badge(`${counted(job.failures, "failure")} in a row`, "bad"),
      button("Run now", () => run(job), { class: "end", "aria-label": `Run ${job.id} now` })),
    muted(`${job.description} · to `, sessionLink(job.chat),
      job.maker && ` · made by ${job.maker}`, job.next_run && ` · next ${moment(job.next_run)}`),
    el("blockquote", {}, text(job.prompt)),
    el("div", { class: "runs" }, table(["Due", "Run", "Delivery", "Result"],
      job.runs.map((one) => [moment(one.slot ?? one.started), state(one.state), state(one.delivery), text(one.text)]),
      "It has not run yet.")));
  const list = region((page) => [
    page.total ? page.jobs.map(show) :
      card("", muted("There are no jobs. Add [[jobs]] to the configuration, or ask for a reminder in a chat.")),
    offsetPager(offset, page.total, go),
  ], { class: "stacked" });

  async function go(to) {
    offset = to;
    list.show(await call("jobs/list", { offset }));
  }

  return { title: "Jobs", nodes: [el("h1", {}, "Jobs"), list], refresh: () => go(offset) };
}
