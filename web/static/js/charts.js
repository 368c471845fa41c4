// Columns and a heat map, made of plain elements so that the style sheet colours them.

import { h } from "./dom.js";
import { counted, WEEKDAYS } from "./words.js";

export const clockHour = (hour) => `${String(hour).padStart(2, "0")}:00`;

/** Each column is { value, level, title, now }. The labels are spread evenly under them. */
export function columns(values, labels, description) {
  const most = Math.max(...values.map(({ value }) => value)) || 1;
  const bars = values.map(({ value, level, title, now }) =>
    h(now ? "i.now" : "i", { "--share": value / most, "data-level": level, "data-empty": !value, title }),
  );
  return h(
    "figure.columns",
    { role: "img", "aria-label": description },
    h("div", bars),
    h(
      "figcaption",
      labels.map((label) => h("span", label)),
    ),
  );
}

const cellWords = (weekday, hour, count) => `${WEEKDAYS[weekday]} ${clockHour(hour)}: ${counted(count, "report")}`;

/** A heat map's peaks in words, since the eye cannot rank close shades. Only chosen `weekdays` count, if any. */
export function busiest(week, weekdays) {
  const counts = week.map((hours, day) =>
    weekdays.length && !weekdays.includes(String(day)) ? hours.map(() => 0) : hours,
  );
  const peak = (values) => values.indexOf(Math.max(...values));
  const hours = counts[0].map((_, hour) => counts.reduce((sum, day) => sum + day[hour], 0));
  const cells = counts.flat();
  const [hour, cell] = [peak(hours), peak(cells)];
  if (!hours[hour]) return null;
  const ofWeek = cellWords(Math.floor(cell / 24), cell % 24, cells[cell]);
  if (weekdays.length === 1) return `The busiest hour is ${ofWeek}.`;
  return `The busiest hour of the day is ${clockHour(hour)}: ${counted(hours[hour], "report")}. Of the week, ${ofWeek}.`;
}

/** `counts` has a row for each weekday from Monday, and in it a count for each hour. The arrow keys move in it. */
export function heatMap(counts, { isChosen, linkTo }) {
  const most = Math.max(1, ...counts.flat());
  const cells = counts.flatMap((hours, weekday) =>
    hours.map((count, hour) => {
      const title = cellWords(weekday, hour, count);
      const attributes = {
        href: linkTo(weekday, hour),
        title,
        "aria-label": title,
        "aria-current": isChosen(weekday, hour),
      };
      return h("a", {
        ...attributes,
        tabindex: weekday || hour ? -1 : 0,
        "data-key": `${weekday} ${hour}`,
        "--share": Math.sqrt(count / most),
      });
    }),
  );
  const onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -24, ArrowDown: 24 }[event.key];
    if (!step) return;
    event.preventDefault();
    cells[cells.indexOf(event.target) + step]?.focus();
  };
  return h(
    "div.heat",
    { role: "group", "aria-label": "Reports by weekday and hour", onkeydown },
    WEEKDAYS.map((name, weekday) => [h("span", name.slice(0, 3)), cells.slice(weekday * 24, weekday * 24 + 24)]),
    h("span"),
    [0, 3, 6, 9, 12, 15, 18, 21].map((hour) => h("span.hour", clockHour(hour))),
  );
}
