// What levels, incidents and amounts are called, and which condition is worse.

export const LEVELS = { clear: "Clear", light: "Light", moderate: "Slow", heavy: "Heavy", standstill: "Standstill" };

export const INCIDENTS = {
  accident: "Crash",
  breakdown: "Breakdown",
  roadworks: "Roadworks",
  flood: "Flooding",
  hazard: "Hazard",
  event: "Event",
  signal: "Signal fault",
  closure: "Closure",
  other: "Incident",
};

export const STATUSES = {
  planned: "Planned",
  unconfirmed: "Unconfirmed",
  confirmed: "Confirmed",
  cleared: "Cleared",
  expired: "Expired",
  withdrawn: "Withdrawn",
  merged: "Merged",
};

export const DIRECTIONS = {
  ...Object.fromEntries(["north", "south", "east", "west", "in", "out"].map((way) => [`${way}bound`, `${way}bound`])),
  both: "both ways",
};

export const WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

/** Past this many metres, a location is a district and not a spot. */
export const VAGUE = 1200;

export const number = new Intl.NumberFormat("en").format;
export const counted = (amount, one, many = `${one}s`) => `${number(amount)} ${amount === 1 ? one : many}`;
export const distance = (metres) => (metres < 1000 ? `${Math.round(metres)} m` : `${+(metres / 1000).toFixed(1)} km`);
export const handle = (author) => (author ? (author.startsWith("did:") ? author : `@${author}`) : "Unknown author");

/** Who wrote a post. Where a source's accounts are ids, such as Bluesky's, it also gives a name to show. */
export const byline = ({ author, author_name }) =>
  author_name ? (/^[\w.-]+$/.test(author_name) ? `@${author_name}` : author_name) : handle(author);

export const summary = ({ level, incident, people }) =>
  [LEVELS[level], INCIDENTS[incident] ?? incident, people && counted(people, "person", "people")]
    .filter(Boolean)
    .join(" · ");

/** An incident counts for a little more than slow traffic, and adds to a jam. */
export function severity({ level, incident }) {
  const rank = Object.keys(LEVELS).indexOf(level) + 1;
  return incident ? Math.max(rank, 3) + 0.5 : rank;
}

export const worstFirst = (a, b) => severity(b) - severity(a) || b.people - a.people || b.time - a.time;
