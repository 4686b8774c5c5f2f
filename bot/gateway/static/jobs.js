import { remember, wholeNumber } from "./address.js";
import {
  PAGE, badge, button, card, counted, el, moment, muted, offsetPager, region, table, text,
} from "./dom.js";
import { chatName, namesOf, personName } from "./names.js";
import { call } from "./rpc.js";

const FIRST_RUNS = 3;
const TONES = {
  ok: "good", delivered: "good", failed: "bad", refused: "bad", orphaned: "bad",
  missed: "warn", skipped: "warn", interrupted: "warn", pending: "warn", paused: "warn",
};
const state = (name) => name !== "none" && badge(name, TONES[name]);

// Every time of a job is in the job's own zone, like its schedule.
const runRow = (run, zone) => [
  moment(run.slot ?? run.started, zone), state(run.state), state(run.delivery),
  [run.text !== run.reason && text(run.text), run.reason && el("div", { class: "reason" }, text(run.reason))],
];

export default function jobs(_, query) {
  let offset = wholeNumber(query.offset);
  const unfolded = new Set();

  const act = (label, job, method, name = `${label} ${job.id}`) =>
    button(label, () => call(method, { name: job.id }).finally(refresh), { "aria-label": name });

  function runs(job) {
    const shown = unfolded.has(job.id) ? job.runs : job.runs.slice(0, FIRST_RUNS);
    const toggle = () => {
      if (!unfolded.delete(job.id)) unfolded.add(job.id);
      return refresh();
    };
    return el("div", { class: "runs" },
      table(["Due", "Run", "Delivery", "Result"], shown.map((run) => runRow(run, job.timezone)), "It has not run yet."),
      job.runs.length > FIRST_RUNS && button(unfolded.has(job.id) ? "Show fewer" : "Show earlier", toggle,
        { class: "quiet", "data-key": "fold" }));
  }

  const show = (job, names) => el("section", { class: "card", "data-key": job.id },
    el("div", { class: "row" },
      el("h2", {}, job.id),
      job.state !== "active" && state(job.state),
      job.state === "orphaned" && job.paused && state("paused"),
      job.failures > 0 && badge(`${counted(job.failures, "failure")} in a row`, "bad"),
      el("div", { class: "row end" },
        job.state !== "finished" && (job.paused ? act("Resume", job, "jobs/resume") : act("Pause", job, "jobs/pause")),
        act("Run now", job, "jobs/run", `Run ${job.id} now`))),
    job.state_reason && el("p", { class: "reason" }, job.state_reason),
    muted(`${job.description} · to `, chatName(job.chat, names.chats[job.chat]),
      job.maker && [" · made by ", personName(job.maker, names.people[job.maker])],
      job.state === "active" && job.next_run && ` · next ${moment(job.next_run, job.timezone)}`),
    el("blockquote", {}, text(job.prompt)),
    runs(job));

  const list = region(({ page, names }) => [
    page.total ? page.jobs.map((job) => show(job, names)) :
      card("", muted("There are no jobs. Add [[jobs]] to the configuration, or ask for a reminder in a chat.")),
    offsetPager(offset, page.total, turn),
  ], { class: "stacked" });

  async function refresh() {
    const asked = offset;
    const page = await call("jobs/list", { offset });
    const names = await namesOf(page.jobs.flatMap((job) => [job.chat, job.maker]));
    if (asked !== offset || !list.isConnected) return;
    if (offset && !page.jobs.length) return turn(Math.max(0, Math.ceil(page.total / PAGE) - 1) * PAGE);
    list.show({ page, names, unfolded: [...unfolded] });
  }

  async function turn(to) {
    remember({ offset: (offset = to) });
    await refresh();
    scrollTo(0, 0);
  }

  return { title: "Jobs", nodes: [el("h1", {}, "Jobs"), list], refresh };
}
