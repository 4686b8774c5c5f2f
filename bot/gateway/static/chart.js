// A view's size, event by event, with each change marked.

import { count, el, moment, svg } from "./dom.js";

const HEIGHT = 244;
const [LEFT, RIGHT, TOP, BOTTOM] = [44, 12, 26, 40];
const SHAPES = {
  compaction: "M0-6 6 0 0 6-6 0z",
  trim: "M-6-5H6L0 6z",
  prune: "M-4.5 0a4.5 4.5 0 1 0 9 0 4.5 4.5 0 1 0-9 0",
  reset: "M-4.5-4.5h9v9h-9z",
  pin: "M-6 5H6L0-6z",
};
const day = new Intl.DateTimeFormat([], { month: "short", day: "numeric" });
const time = new Intl.DateTimeFormat([], { hour: "numeric", minute: "2-digit", timeZoneName: "short" });
const short = new Intl.NumberFormat([], { notation: "compact", maximumFractionDigits: 1 });

const when = (step) => (step.at == null ? "now" : moment(step.at));
// On two lines, or the axis's ends would meet on a phone.
const briefly = ({ at }) => (at == null ? ["now"] : [day.format(at * 1000), time.format(at * 1000)]);

export const symbol = (kind) =>
  svg("svg", { class: `symbol ${kind}`, viewBox: "-7 -7 14 14", "aria-hidden": "true" },
    svg("path", { d: SHAPES[kind] }));

export const legend = () =>
  el("div", { class: "row legend" },
    Object.keys(SHAPES).map((kind) => el("span", {}, symbol(kind), kind)));

function ticksUpTo(highest) {
  const power = 10 ** Math.floor(Math.log10(highest / 4));
  const step = [1, 2, 5, 10].map((n) => n * power).find((n) => n * 5 >= highest);
  return Array.from({ length: Math.ceil(highest / step) + 1 }, (_, n) => n * step);
}

// Events are evenly spaced, since a chat is silent for most of the time.
export function chart(steps, budget, width) {
  const peak = Math.max(10, ...steps.flatMap((step) => step.sizes));
  const ticks = ticksUpTo(budget < 2 * peak ? Math.max(budget, peak) : peak);
  const gap = (width - LEFT - RIGHT) / Math.max(1, steps.length - 1);
  const x = (n) => LEFT + n * gap;
  const y = (size) => HEIGHT - BOTTOM - (size / ticks.at(-1)) * (HEIGHT - TOP - BOTTOM);
  const level = (size, name) =>
    svg("line", { class: name, x1: LEFT, x2: width - RIGHT, y1: y(size), y2: y(size) });
  const label = (words, left, top, anchor) =>
    svg("text", { x: left, y: top, "text-anchor": anchor }, words);
  const edge = (step, left, anchor) =>
    briefly(step).map((words, line) => label(words, left, y(0) + 20 + 14 * line, anchor));
  const points = steps.flatMap((step, n) => step.sizes.map((size) => [x(n), y(size)]));
  const floor = points.length ? `${points.at(-1)[0]},${y(0)} ${points[0][0]},${y(0)}` : "";

  const mark = (step, n) =>
    svg("g", { class: `mark ${step.kind}`, transform: `translate(${x(n)} 10)` },
      svg("title", {}, `${moment(step.at)}\n${step.words}`),
      svg("line", { y2: y(0) - 10 }),
      svg("path", { d: SHAPES[step.kind] }));
  const turn = (step, n) =>
    svg("circle", { class: steps.length > 60 && "faint", cx: x(n), cy: y(step.sizes[0] ?? 0), r: 2.5 },
      svg("title", {}, `${when(step)}\n${count(step.sizes[0] ?? 0)} tokens`));

  const name = `The view's size over time, up to ${count(peak)} tokens`;
  return svg("svg", { class: "chart", viewBox: `0 0 ${width} ${HEIGHT}`, role: "img", "aria-label": name },
    ticks.map((size) => [level(size, "grid"), label(short.format(size), LEFT - 8, y(size) + 4, "end")]),
    budget <= ticks.at(-1) && [level(budget, "budget"), label("budget", LEFT + 4, y(budget) - 5, "start")],
    svg("polygon", { points: `${points.join(" ")} ${floor}` }),
    svg("polyline", { points: points.join(" ") }),
    steps.map((step, n) => (step.kind ? mark : turn)(step, n)),
    edge(steps[0], LEFT, "start"),
    edge(steps.at(-1), width - RIGHT, "end"));
}
