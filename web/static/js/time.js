// Times as the region's clocks show them, wherever the browser is.

import { $$, h, write } from "./dom.js";

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

let timeZone = "UTC";
export const useZone = (zone) => (timeZone = zone);

function format(options) {
  let formatter;
  return (time) => (formatter ??= new Intl.DateTimeFormat("en-GB", { timeZone, ...options })).format(new Date(time));
}

export const hour = format({ hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
export const day = format({ day: "numeric", month: "short" });
const weekday = format({ weekday: "short" });
const year = format({ year: "numeric" });
export const date = (time) => `${weekday(time)} ${day(time)} ${year(time)}`;
const month = format({ month: "2-digit" });
const dayOfMonth = format({ day: "2-digit" });
export const isoDay = (time) => `${year(time)}-${month(time)}-${dayOfMonth(time)}`;
export const iso = (time) => new Date(time).toISOString();
export const moment = (time) => `${date(time)}, ${hour(time)}`;

export function duration(span) {
  if (span < HOUR) return `${Math.floor(span / MINUTE)} min`;
  return span < 2 * DAY ? `${Math.floor(span / HOUR)} h` : `${Math.floor(span / DAY)} days`;
}

/** As `duration`, to the minute for up to a day. */
export const span = (length) =>
  length < HOUR || length >= DAY || length % HOUR < MINUTE
    ? duration(length)
    : `${duration(length)} ${duration(length % HOUR)}`;

const STYLES = {
  since: (time, now) => (now - time < MINUTE ? "new" : `for ${duration(now - time)}`),
  age: (time, now) => (now - time < MINUTE ? "now" : `${duration(now - time)} ago`),
  short: (time, now) => (Math.abs(now - time) < 12 * HOUR ? hour(time) : `${day(time)}, ${hour(time)}`),
};

/** A time that `retime` keeps right as the desk's clock moves. With no style, it is written in full. */
export function stamp(when, style) {
  const time = +new Date(when);
  const attributes = { datetime: iso(time), title: moment(time) };
  return style
    ? h("time", { ...attributes, "data-time": time, "data-style": style })
    : h("time", attributes, moment(time));
}

export function retime(now) {
  for (const node of $$("time[data-style]")) write(node, STYLES[node.dataset.style](+node.dataset.time, now));
}
